needs = [egress]
library = static_library('config', 'config.c', 'resource_budget.c', dependencies: needs)
config = declare_dependency(link_with: library, dependencies: needs)
