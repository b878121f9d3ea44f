needs = [sandbox, store]
library = static_library('config', 'config.c', 'memory_plan.c', dependencies: needs)
config = declare_dependency(link_with: library, dependencies: needs)
