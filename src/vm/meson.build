guest_init_sources = files('guest/init.c')
guest_sources = files('guest/main.c', 'guest/proxy_stand_in.c')

needs = [remote]
library = static_library(
  'vm',
  'host/guest_proxies.c',
  'host/guest_view.c',
  'host/initramfs.c',
  'host/kernel.c',
  'host/machine.c',
  'host/qemu.c',
  'host/vm_backend.c',
  'protocol/guest_config.c',
  'protocol/link.c',
  'protocol/proxy_tunnel.c',
  dependencies: needs,
)
vm = declare_dependency(link_with: library, dependencies: needs)
