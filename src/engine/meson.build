needs = [audit]
library = static_library(
  'engine',
  'bash_syntax.c',
  'classify.c',
  'execute.c',
  'fault.c',
  'input_retention.c',
  'missing_package.c',
  'queue.c',
  dependencies: needs,
)
engine = declare_dependency(link_with: library, dependencies: needs)
