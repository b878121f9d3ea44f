needs = [session]
library = static_library(
  'mcp',
  'active_calls.c',
  'inputs.c',
  'message.c',
  'methods.c',
  'resources.c',
  'tool_descriptions.c',
  'tools.c',
  dependencies: needs,
)
mcp = declare_dependency(link_with: library, dependencies: needs)
