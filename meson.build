project(
  'cloche',
  'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')

# The program finds everything else in this one folder, by its path from the bin folder.
helpers_dir = get_option('libexecdir') / 'cloche'
helpers_from_bindir = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / helpers_dir,
  check: true,
).stdout().strip()

add_project_arguments('-D_GNU_SOURCE', language: 'c', native: true)
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DCLOCHE_VERSION="@0@"'.format(meson.project_version()),
  '-DCLOCHE_HELPERS_FROM_BINDIR="@0@"'.format(helpers_from_bindir),
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wno-format-nonliteral',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wvla',
    '-fstack-clash-protection',
    '-fstack-protector-strong',
  ),
  language: 'c',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')

includes = declare_dependency(include_directories: 'src')
table_libraries = [
  cc.find_library('m'),
  dependency('jansson', version: '>= 2.13'),
  dependency('sqlite3', version: '>= 3.37'),
]
nats = dependency('libnats', version: '>= 3.4', required: get_option('nats'))

# ASan can't start inside a sandbox or load into a plain Python. UBSan can, when it only traps.
helper_options = ['b_sanitize=none']
helper_args = ['-fvisibility=hidden']
if get_option('b_sanitize').contains('undefined')
  helper_args += ['-fsanitize=undefined', '-fsanitize-undefined-trap-on-error']
endif

# Each folder makes a library, and names the sources that a program below compiles for itself. The
# programs are here so that they all come to lie at the top of the build directory.
subdir('src')

executable('cloche', dependencies: cli, install: true)

# The same with `serve` and `worker`, which the other hands over to. Loading the libraries for HTTP
# and TLS would add a tenth to every one-shot run.
serve = nats.found() ? [cli, api, cluster] : [cli, api]
executable('cloche-serve', serve_sources, dependencies: serve, install: true, install_dir: helpers_dir)

if nats.found()
  # Only ./dev bench cluster builds it.
  executable(
    'hollow-worker',
    'bench/hollow_backend.c',
    'src/cli/worker.c',
    dependencies: serve,
    build_by_default: false,
  )
endif

executable('cloche-guest', guest_sources, dependencies: vm, install: true, install_dir: helpers_dir)

# These two are not in a sandbox, so they can have the sanitizers. Only they load libcurl.
curl = dependency('libcurl', version: '>= 7.66')
foreach name, sources : {'cloche-proxy': proxy_sources, 'cloche-llm': llm_helper_sources}
  executable(name, sources, dependencies: [egress, curl], install: true, install_dir: helpers_dir)
endforeach

# What the helpers in a sandbox share. It needs nothing but the C library.
helper_library = static_library(
  'helper',
  base_helper_sources,
  model_helper_sources,
  sandbox_helper_sources,
  program_sources,
  include_directories: 'src',
  c_args: helper_args,
  override_options: helper_options,
)
helper = {
  'include_directories': 'src',
  'c_args': helper_args,
  'link_with': helper_library,
  'override_options': helper_options,
  'install': true,
  'install_dir': helpers_dir,
}

# The launcher forks, and an init starts, for every run. Without a loader they take half the time.
static_pie = cc.links('int main(void) { return 0; }', args: ['-fPIE', '-static-pie'], name: 'static PIE')
foreach name, sources : {
  'cloche-launcher': launcher_sources,
  'cloche-init': init_sources,
  'cloche-vmm': vmm_sources,
  'cloche-guest-init': guest_init_sources,
}
  executable(name, sources, link_args: static_pie ? ['-static-pie'] : [], kwargs: helper)
endforeach

executable(
  'cloche-daemon',
  base_daemon_sources,
  daemon_sources,
  model_daemon_sources,
  dependencies: nettle,
  kwargs: helper,
)

foreach name, sources : {
  'cloche-zygote': zygote_sources,
  'cloche-access-log': access_log_sources,
  'cloche-redirect': redirect_sources + restart_sources,
  'cloche-restart': restart_sources,
}
  shared_module(name, sources, name_prefix: '', dependencies: cc.find_library('dl'), kwargs: helper)
endforeach

# Compiling them would take a quarter of a one-shot run.
if host_machine.cpu_family() not in ['aarch64', 'x86_64']
  warning('The system-call filter is written for x86-64 and arm64 only')
endif
custom_target(
  'filters',
  command: [
    executable(
      'write-filters',
      base_build_sources,
      filter_sources,
      dependencies: [includes, dependency('libseccomp', version: '>= 2.5', native: true)],
      override_options: helper_options,
      native: true,
    ),
    host_machine.cpu_family(),
    '@OUTDIR@',
  ],
  output: filter_names,
  install: true,
  install_dir: helpers_dir,
)

table_helper_sources = [
  artifact_table_sources,
  base_helper_sources,
  base_table_sources,
  check_table_sources,
  checker_sources,
  model_helper_sources,
  model_table_sources,
  reader_sources,
]

# It calls small functions for every cell, and link-time optimisation inlines them. But with that,
# GCC would call UBSan's library in place of the traps.
lto = get_option('b_sanitize') == 'none'
executable(
  'cloche-table',
  table_helper_sources,
  dependencies: [table_libraries, reader_libraries],
  kwargs: helper + {'override_options': helper_options + ['b_lto=' + lto.to_string()]},
)

# The same with the sanitizers, which tests run outside a sandbox on files of their own.
executable(
  'cloche-table-sanitized',
  table_helper_sources,
  dependencies: [includes, table_libraries, reader_libraries],
  build_by_default: get_option('b_sanitize') != 'none',
)

install_data('openapi.yaml', install_dir: helpers_dir)
foreach folder : ['environments', 'migrations', 'runtime']
  install_subdir(
    folder,
    install_dir: helpers_dir,
    exclude_directories: ['__pycache__', 'python/__pycache__'],
  )
endforeach

# The build directory is laid out like that folder, so that build/cloche works where it is.
foreach name : ['environments', 'migrations', 'openapi.yaml', 'runtime']
  run_command(
    'ln', '--symbolic', '--relative', '--force', '--no-dereference',
    meson.project_source_root() / name, meson.project_build_root() / name,
    check: true,
  )
endforeach

# npm builds the console, with the network. So it is no part of this build, but is taken if it is there.
run_command(
  'ln', '--symbolic', '--relative', '--force', '--no-dereference',
  meson.project_source_root() / 'console/dist', meson.project_build_root() / 'console',
  check: true,
)
meson.add_install_script('packaging/install-console.sh', helpers_dir)

subdir('packaging')

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  subdir('tests/unit')
endif
subdir('tests/fuzz')
