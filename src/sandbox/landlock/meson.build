service_sources += files(
  'loopback.c',
  'process_files.c',
  'requirements.c',
  'runtime_dir.c',
  'service.c',
  'socket_broker.c',
)
launcher_sources += files('empty_network.c', 'reaper.c', 'shared_root.c')
init_sources += files('dirs.c', 'disk_usage.c', 'init.c', 'loopback.c')
program_sources += files('program.c', 'rules.c', 'slot.c')
filter_sources += files('seccomp_rules.c')
filter_names += ['landlock-filter.bpf']
redirect_sources = files(
  'redirect/exec.c',
  'redirect/fallbacks.c',
  'redirect/interfaces.c',
  'redirect/interpose.c',
  'redirect/paths.c',
  'redirect/redirect.c',
  'redirect/socket_state.c',
  'redirect/sockets.c',
)
