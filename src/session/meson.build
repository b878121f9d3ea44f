needs = [runner]
library = static_library(
  'session',
  'calls.c',
  'control.c',
  'directory.c',
  'document.c',
  'expiry.c',
  'lifecycle.c',
  'named_session.c',
  'output_log.c',
  'process.c',
  'process_table.c',
  'processes.c',
  'registry.c',
  'replacement.c',
  'restore_files.c',
  'save_files.c',
  'session.c',
  'step.c',
  dependencies: needs,
)
session = declare_dependency(link_with: library, dependencies: needs)
