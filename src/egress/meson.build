proxy_sources = files('helper/fetch.c', 'helper/main.c', 'helper/policy.c', 'helper/relay.c')

needs = [sandbox]
library = static_library('egress', 'client.c', 'helper/request_head.c', dependencies: needs)
egress = declare_dependency(link_with: library, dependencies: needs)
