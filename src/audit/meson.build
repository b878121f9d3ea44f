needs = [backend, store]
library = static_library(
  'audit',
  'history.c',
  'record.c',
  'redact.c',
  'replay.c',
  'secret_fragments.c',
  'secret_search.c',
  'tool_record.c',
  'unescape.c',
  dependencies: needs,
)
audit = declare_dependency(link_with: library, dependencies: needs)
