needs = [session]
library = static_library(
  'mcp',
  'calls.c',
  'catalog.c',
  'inputs.c',
  'message.c',
  'methods.c',
  'resources.c',
  'tools.c',
  dependencies: needs,
)
mcp = declare_dependency(link_with: library, dependencies: needs)
