needs = [runner]
library = static_library('session', 'registry.c', 'session.c', 'step.c', dependencies: needs)
session = declare_dependency(link_with: library, dependencies: needs)
