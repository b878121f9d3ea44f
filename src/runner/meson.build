needs = [check]
library = static_library('runner', 'inspect_table.c', 'run.c', 'runner.c', 'tool_calls.c', dependencies: needs)
runner = declare_dependency(link_with: library, dependencies: needs)
