needs = [agent, mcp, dependency('gnutls'), dependency('libmicrohttpd', version: '>= 0.9.74')]
library = static_library(
  'http',
  'auth.c',
  'body_budget.c',
  'conn_deadlines.c',
  'event_stream.c',
  'form_files.c',
  'jwt.c',
  'large_body.c',
  'listener.c',
  'multipart.c',
  'origin_check.c',
  'peer_user.c',
  'range.c',
  'request.c',
  'router.c',
  'server.c',
  'tool_exchange.c',
  dependencies: needs,
)
http = declare_dependency(link_with: library, dependencies: needs)
