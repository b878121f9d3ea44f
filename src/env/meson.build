needs = [base]
library = static_library('env', 'build.c', 'catalog.c', 'inventory.c', dependencies: needs)
env = declare_dependency(link_with: library, dependencies: needs)
