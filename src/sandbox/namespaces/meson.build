service_sources += files('hints.c', 'service.c')
launcher_sources += files('idmap.c', 'launcher.c', 'rootfs.c')
init_sources += files('init.c', 'mounts.c', 'netns.c')
program_sources += files('program.c')
filter_sources += files('seccomp_rules.c')
filter_names += ['filter.bpf', 'strict-filter.bpf']
vmm_sources = files(
  '../launcher/host_paths.c',
  '../launcher/root_contents.c',
  '../launcher/user_namespace.c',
  'idmap.c',
  'rootfs.c',
  'vmm.c',
)
