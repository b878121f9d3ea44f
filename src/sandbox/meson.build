sandbox_helper_sources = files(
  'cgroup/root.c',
  'confine/capability.c',
  'confine/landlock.c',
  'exec_pipe.c',
  'name_filter.c',
  'protocol.c',
  'slot_path.c',
)

service_sources = files(
  'cgroup/cgroup.c',
  'cgroup/host_memory.c',
  'cgroup/journal.c',
  'cgroup/memory_budget.c',
  'host/bind_input.c',
  'host/daemon_client.c',
  'host/dns_clients.c',
  'host/dns_stub.c',
  'host/fast_exit.c',
  'host/host_limits.c',
  'host/launcher_client.c',
  'host/sandbox.c',
  'host/seccomp_notify.c',
  'host/session_kernels.c',
  'host/supervise.c',
  'host/tool_pipe.c',
  'host/zygote_client.c',
)
launcher_sources = files(
  'launcher/host_paths.c',
  'launcher/main.c',
  'launcher/root_contents.c',
  'launcher/user_namespace.c',
)
init_sources = files(
  'init/expose_inputs.c',
  'init/freezer.c',
  'init/main.c',
  'init/procs.c',
  'init/session_steps.c',
  'init/setup.c',
  'init/shell_kernel.c',
  'init/supervise.c',
  'init/watchdog.c',
)
daemon_sources = files(
  'daemon/files.c',
  'daemon/labels.c',
  'daemon/main.c',
  'daemon/processes.c',
  'daemon/scan.c',
  'daemon/tree.c',
  'daemon/unpack.c',
  'daemon/watch.c',
)
program_sources = files('confine/confine.c', 'mount.c', 'seccomp/load_filter.c')
zygote_sources = files(
  'zygote/checkpoint.c',
  'zygote/fork_server.c',
  'zygote/import_hook.c',
  'zygote/module.c',
  'zygote/object_tracking.c',
  'zygote/openmp.c',
  'zygote/prefault.c',
  'zygote/unfinished_lines.c',
)
access_log_sources = files('preload/access_log.c')
restart_sources = files('preload/restart.c')
filter_sources = files('seccomp/write_filters.c')
filter_names = []

# Each isolation mode adds to those lists.
subdir('namespaces')
subdir('landlock')

needs = [model]
library = static_library('sandbox', sandbox_helper_sources, service_sources, dependencies: needs)
sandbox = declare_dependency(link_with: library, dependencies: needs)
