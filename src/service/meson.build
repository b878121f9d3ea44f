needs = [http]
library = static_library('service', 'gc_thread.c', 'telemetry.c', dependencies: needs)
service = declare_dependency(link_with: library, dependencies: needs)
