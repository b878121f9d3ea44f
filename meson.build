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

src = include_directories('src')

# What the helpers share with the program. It needs nothing but the C library.
common_sources = files(
  'src/base/address.c',
  'src/base/alloc.c',
  'src/base/bytes.c',
  'src/base/cancel.c',
  'src/base/error.c',
  'src/base/file.c',
  'src/base/id.c',
  'src/base/ipc.c',
  'src/base/path.c',
  'src/base/process.c',
  'src/base/procfs.c',
  'src/base/strlist.c',
  'src/base/utf8.c',
  'src/run/language.c',
  'src/sandbox/cgroup_tree.c',
  'src/sandbox/command.c',
  'src/sandbox/connection.c',
  'src/sandbox/host_rule.c',
  'src/sandbox/jail/capability.c',
  'src/sandbox/jail/landlock.c',
  'src/sandbox/message.c',
)

# ASan can't start inside a sandbox or load into a plain Python. UBSan can, when it only traps.
helper_options = ['b_sanitize=none']
helper_args = ['-fvisibility=hidden']
# With link-time optimisation, GCC would call UBSan's library in place of those traps.
lto = get_option('b_sanitize') == 'none'
if get_option('b_sanitize').contains('undefined')
  helper_args += ['-fsanitize=undefined', '-fsanitize-undefined-trap-on-error']
endif

helper_library = static_library(
  'helper',
  common_sources,
  'src/sandbox/jail/jail.c',
  'src/sandbox/jail/seccomp.c',
  'src/sandbox/landlock/program.c',
  'src/sandbox/landlock/rules.c',
  'src/sandbox/landlock/slot.c',
  'src/sandbox/mount.c',
  'src/sandbox/namespaces/program.c',
  include_directories: src,
  c_args: helper_args,
  override_options: helper_options,
)
helper = {
  'include_directories': src,
  'c_args': helper_args,
  'link_with': helper_library,
  'override_options': helper_options,
  'install': true,
  'install_dir': helpers_dir,
}

# The launcher forks, and an init starts, for every run. Without a loader they take half the time.
static_pie = cc.links('int main(void) { return 0; }', args: ['-fPIE', '-static-pie'], name: 'static PIE')
executable(
  'cloche-launcher',
  'src/sandbox/landlock/shared_root.c',
  'src/sandbox/launcher/furniture.c',
  'src/sandbox/namespaces/idmap.c',
  'src/sandbox/launcher/main.c',
  'src/sandbox/namespaces/launcher.c',
  'src/sandbox/namespaces/rootfs.c',
  'src/sandbox/landlock/reaper.c',
  link_args: static_pie ? ['-static-pie'] : [],
  kwargs: helper,
)

# Compiling them would take a quarter of a one-shot run.
if host_machine.cpu_family() not in ['aarch64', 'x86_64']
  warning('The system-call filter is written for x86-64 and arm64 only')
endif
custom_target(
  'filters',
  command: [
    executable(
      'write-filters',
      'src/base/alloc.c',
      'src/base/bytes.c',
      'src/base/file.c',
      'src/base/id.c',
      'src/base/strlist.c',
      'src/sandbox/filter/main.c',
      include_directories: src,
      dependencies: dependency('libseccomp', version: '>= 2.5', native: true),
      override_options: helper_options,
      native: true,
    ),
    host_machine.cpu_family(),
    '@OUTPUT@',
  ],
  output: ['filter.bpf', 'strict-filter.bpf', 'landlock-filter.bpf'],
  install: true,
  install_dir: helpers_dir,
)

executable(
  'cloche-init',
  'src/sandbox/init/supervise.c',
  'src/sandbox/landlock/disk_usage.c',
  'src/sandbox/landlock/dirs.c',
  'src/sandbox/init/freezer.c',
  'src/sandbox/init/inmates.c',
  'src/sandbox/init/main.c',
  'src/sandbox/landlock/init.c',
  'src/sandbox/namespaces/init.c',
  'src/sandbox/namespaces/mounts.c',
  'src/sandbox/namespaces/netns.c',
  'src/sandbox/init/quarters.c',
  'src/sandbox/init/showing.c',
  'src/sandbox/init/steps.c',
  'src/sandbox/init/steward.c',
  'src/sandbox/init/watchdog.c',
  link_args: static_pie ? ['-static-pie'] : [],
  kwargs: helper,
)

shared_module(
  'cloche-zygote',
  'src/base/heap.c',
  'src/sandbox/zygote/forks.c',
  'src/sandbox/zygote/instances.c',
  'src/sandbox/zygote/interval.c',
  'src/sandbox/zygote/library.c',
  'src/sandbox/zygote/openmp.c',
  'src/sandbox/zygote/residence.c',
  name_prefix: '',
  dependencies: cc.find_library('dl'),
  kwargs: helper,
)

shared_module(
  'cloche-redirect',
  'src/sandbox/landlock/redirect/redirect.c',
  'src/sandbox/landlock/redirect/paths.c',
  'src/sandbox/preload/restart.c',
  'src/sandbox/landlock/redirect/interpose.c',
  name_prefix: '',
  dependencies: cc.find_library('dl'),
  kwargs: helper,
)

shared_module(
  'cloche-restart',
  'src/sandbox/preload/restart.c',
  name_prefix: '',
  dependencies: cc.find_library('dl'),
  kwargs: helper,
)

# What the table helper shares with the program.
table_sources = files(
  'src/base/field.c',
  'src/base/json.c',
  'src/base/json_long.c',
  'src/base/json_write.c',
  'src/base/quantity.c',
  'src/run/filetype.c',
  'src/table/caveats.c',
  'src/table/check.c',
  'src/table/decimal.c',
  'src/table/expect.c',
  'src/table/extension.c',
  'src/table/job.c',
  'src/table/reading.c',
  'src/table/sql.c',
  'src/table/summary.c',
  'src/table/token.c',
)
table_libraries = [
  cc.find_library('m'),
  dependency('jansson', version: '>= 2.13'),
  dependency('sqlite3', version: '>= 3.37'),
]

# See src/table/reader/locale.h.
locale_data = custom_target(
  'locale-data',
  command: [
    executable(
      'write-locale-data',
      'src/base/alloc.c',
      'src/base/bytes.c',
      'src/base/file.c',
      'src/base/id.c',
      'src/base/strlist.c',
      'src/table/locale/main.c',
      'src/table/reader/fold.c',
      include_directories: src,
      dependencies: [dependency('icu-i18n', native: true), dependency('icu-uc', native: true)],
      override_options: helper_options,
      native: true,
    ),
    '@INPUT@',
  ],
  input: 'src/table/locale/total-labels.txt',
  output: 'locale_data.c',
  capture: true,
)

reader_sources = [locale_data] + files(
  'src/table/reader/archive.c',
  'src/table/reader/cell.c',
  'src/table/reader/column.c',
  'src/table/reader/column_type.c',
  'src/table/reader/converted.c',
  'src/table/reader/database.c',
  'src/table/reader/date.c',
  'src/table/reader/decision.c',
  'src/table/reader/delimited.c',
  'src/table/reader/extent.c',
  'src/table/reader/fold.c',
  'src/table/reader/format.c',
  'src/table/reader/head.c',
  'src/table/reader/header.c',
  'src/table/reader/label.c',
  'src/table/reader/locale.c',
  'src/table/reader/numeral.c',
  'src/table/reader/package.c',
  'src/table/reader/records.c',
  'src/table/reader/rich_text.c',
  'src/table/reader/row.c',
  'src/table/reader/rows.c',
  'src/table/reader/sheet.c',
  'src/table/reader/source.c',
  'src/table/reader/start.c',
  'src/table/reader/style.c',
  'src/table/reader/sums.c',
  'src/table/reader/table.c',
  'src/table/reader/text.c',
  'src/table/reader/totals.c',
  'src/table/reader/workbook.c',
)
reader_libraries = [
  cc.find_library('csv', has_headers: 'csv.h'),
  dependency('expat'),
  dependency('libzip'),
  dependency('yajl', version: '>= 2.1'),
  dependency('zlib'),
]

checker_sources = files(
  'src/table/helper/artifact_totals.c',
  'src/table/helper/blanks.c',
  'src/table/helper/book.c',
  'src/table/helper/collation.c',
  'src/table/helper/compare.c',
  'src/table/helper/contents.c',
  'src/table/helper/coverage.c',
  'src/table/helper/describe.c',
  'src/table/helper/dialect.c',
  'src/table/helper/doubts.c',
  'src/table/helper/exact.c',
  'src/table/helper/main.c',
  'src/table/helper/pages.c',
  'src/table/helper/pairing.c',
  'src/table/helper/query.c',
  'src/table/helper/schema.c',
  'src/table/helper/scratch.c',
  'src/table/helper/statistics.c',
  'src/table/helper/tell.c',
  'src/table/helper/value.c',
  'src/table/helper/verdict.c',
)

# It calls small functions for every cell, and link-time optimization inlines them.
executable(
  'cloche-table',
  checker_sources,
  common_sources,
  reader_sources,
  table_sources,
  dependencies: [table_libraries, reader_libraries],
  kwargs: helper + {'override_options': helper_options + ['b_lto=' + lto.to_string()]},
)

# The same with the sanitizers, which tests run outside a sandbox on files of their own.
executable(
  'cloche-table-sanitized',
  checker_sources,
  common_sources,
  reader_sources,
  table_sources,
  include_directories: src,
  dependencies: [table_libraries, reader_libraries],
  build_by_default: get_option('b_sanitize') != 'none',
)

libraries = [
  table_libraries,
  dependency('inih'),
  dependency('nettle', version: '>= 3.4'),
  dependency('threads'),
]

core = declare_dependency(
  include_directories: src,
  dependencies: libraries,
  link_with: static_library(
    'core',
    common_sources,
    table_sources,
    'src/base/base64.c',
    'src/base/heap.c',
    'src/base/install.c',
    'src/base/memo.c',
    'src/base/sha256.c',
    'src/base/spool.c',
    'src/env/build.c',
    'src/env/catalog.c',
    'src/env/inventory.c',
    'src/mcp/calls.c',
    'src/mcp/catalog.c',
    'src/mcp/inputs.c',
    'src/mcp/message.c',
    'src/mcp/methods.c',
    'src/mcp/resources.c',
    'src/mcp/tools.c',
    'src/run/capacity.c',
    'src/run/classify.c',
    'src/run/collect.c',
    'src/run/displays.c',
    'src/run/environment.c',
    'src/run/environment_cache.c',
    'src/run/errand.c',
    'src/run/exec_spec.c',
    'src/run/execute.c',
    'src/run/fault.c',
    'src/run/fence.c',
    'src/run/file_sink.c',
    'src/run/formula.c',
    'src/run/fragments.c',
    'src/run/history.c',
    'src/run/holdings.c',
    'src/run/input.c',
    'src/run/inputs.c',
    'src/run/inspection.c',
    'src/run/isolation.c',
    'src/run/keeper.c',
    'src/run/limit.c',
    'src/run/local.c',
    'src/run/mounts.c',
    'src/run/pool.c',
    'src/run/pool_internal.c',
    'src/run/program.c',
    'src/run/queue.c',
    'src/run/recipe.c',
    'src/run/record.c',
    'src/run/replay.c',
    'src/run/report.c',
    'src/run/request.c',
    'src/run/request_json.c',
    'src/run/result.c',
    'src/run/result_json.c',
    'src/run/run.c',
    'src/run/runner.c',
    'src/run/screen.c',
    'src/run/secret_search.c',
    'src/run/secrets.c',
    'src/run/session.c',
    'src/run/sessions.c',
    'src/run/shelf.c',
    'src/run/staging.c',
    'src/run/step.c',
    'src/run/survey.c',
    'src/run/tables.c',
    'src/run/tenant.c',
    'src/run/toolchain.c',
    'src/run/unescape.c',
    'src/run/verifier.c',
    'src/run/verify.c',
    'src/sandbox/cgroup.c',
    'src/sandbox/cgroup_journal.c',
    'src/sandbox/event.c',
    'src/sandbox/execution.c',
    'src/sandbox/farewell.c',
    'src/sandbox/host.c',
    'src/sandbox/host_memory.c',
    'src/sandbox/launcher.c',
    'src/sandbox/loan.c',
    'src/sandbox/memory_budget.c',
    'src/sandbox/monitor.c',
    'src/sandbox/proxy.c',
    'src/sandbox/proxy/head.c',
    'src/sandbox/residents.c',
    'src/sandbox/resolver.c',
    'src/sandbox/sandbox.c',
    'src/sandbox/landlock/requirements.c',
    'src/sandbox/landlock/runtime_dir.c',
    'src/sandbox/landlock/service.c',
    'src/sandbox/landlock/socket_broker.c',
    'src/sandbox/namespaces/hints.c',
    'src/sandbox/namespaces/service.c',
    'src/sandbox/zygote.c',
    'src/store/chain.c',
    'src/store/database.c',
    'src/store/files.c',
    'src/store/flush.c',
    'src/store/keys.c',
    'src/store/periods.c',
    'src/store/pin.c',
    'src/store/quota.c',
    'src/store/recovery.c',
    'src/store/retention.c',
    'src/store/runs.c',
    'src/store/store.c',
    'src/store/tasks.c',
    'src/store/wal.c',
    'src/task/answer.c',
    'src/task/brief.c',
    'src/task/conversation.c',
    'src/task/desk.c',
    'src/task/expectations.c',
    'src/task/figures.c',
    'src/task/inputs.c',
    'src/task/lexicon.c',
    'src/task/loop.c',
    'src/task/model.c',
    'src/task/personal.c',
    'src/task/record.c',
    'src/task/reply.c',
    'src/task/request.c',
    'src/task/task.c',
    include_directories: src,
    dependencies: libraries,
  ),
)

http_libraries = [dependency('gnutls'), dependency('libmicrohttpd', version: '>= 0.9.74')]
api = declare_dependency(
  dependencies: [core, http_libraries],
  link_with: static_library(
    'api',
    'src/api/access.c',
    'src/api/adapter.c',
    'src/api/body_budget.c',
    'src/api/cancel.c',
    'src/api/console.c',
    'src/api/dify.c',
    'src/api/doorman.c',
    'src/api/e2b/boxes.c',
    'src/api/e2b/contexts.c',
    'src/api/e2b/execute.c',
    'src/api/e2b/files.c',
    'src/api/e2b/listing.c',
    'src/api/e2b/process.c',
    'src/api/e2b/routes.c',
    'src/api/e2b/sandboxes.c',
    'src/api/echo.c',
    'src/api/exchange.c',
    'src/api/files.c',
    'src/api/flyto.c',
    'src/api/fusion.c',
    'src/api/guard.c',
    'src/api/host.c',
    'src/api/listener.c',
    'src/api/mcp.c',
    'src/api/multipart.c',
    'src/api/peer.c',
    'src/api/range.c',
    'src/api/router.c',
    'src/api/routes.c',
    'src/api/runs.c',
    'src/api/server.c',
    'src/api/sessions.c',
    'src/api/stream.c',
    'src/api/streamed_run.c',
    'src/api/tasks.c',
    'src/api/telemetry.c',
    'src/api/upload.c',
    dependencies: [core, http_libraries],
  ),
)

# These two are not in a sandbox, so they can have the sanitizers. Only they load libcurl.
curl = dependency('libcurl', version: '>= 7.66')
executable(
  'cloche-proxy',
  'src/sandbox/proxy/fetch.c',
  'src/sandbox/proxy/gate.c',
  'src/sandbox/proxy/main.c',
  'src/sandbox/proxy/relay.c',
  dependencies: [core, curl],
  install: true,
  install_dir: helpers_dir,
)
executable(
  'cloche-courier',
  'src/task/courier/main.c',
  dependencies: [core, curl],
  install: true,
  install_dir: helpers_dir,
)

cli = static_library(
  'cli',
  'src/api/janitor.c',
  'src/cli/ask.c',
  'src/cli/compose.c',
  'src/cli/compose_expect.c',
  'src/cli/config_file.c',
  'src/cli/doctor.c',
  'src/cli/env.c',
  'src/cli/env_check.c',
  'src/cli/export.c',
  'src/cli/gc.c',
  'src/cli/inspect.c',
  'src/cli/keys.c',
  'src/cli/main.c',
  'src/cli/mcp.c',
  'src/cli/option.c',
  'src/cli/run.c',
  'src/cli/runs.c',
  'src/cli/settings_load.c',
  'src/cli/show.c',
  'src/cli/terminal.c',
  'src/cli/value.c',
  'src/cli/verdict.c',
  dependencies: core,
)
executable('cloche', link_whole: cli, dependencies: core, install: true)

nats = dependency('libnats', version: '>= 3.4', required: get_option('nats'))
cluster = declare_dependency(sources: 'src/cli/no_cluster.c')
if nats.found()
  cluster_library = declare_dependency(
    dependencies: [core, nats],
    link_with: static_library(
      'cluster',
      'src/cluster/booking.c',
      'src/cluster/broker.c',
      'src/cluster/cache.c',
      'src/cluster/card.c',
      'src/cluster/commission.c',
      'src/cluster/crew.c',
      'src/cluster/delivery.c',
      'src/cluster/hub.c',
      'src/cluster/intake.c',
      'src/cluster/larder.c',
      'src/cluster/letter.c',
      'src/cluster/line.c',
      'src/cluster/offer.c',
      'src/cluster/orders.c',
      'src/cluster/remote.c',
      'src/cluster/roster.c',
      'src/cluster/seat.c',
      'src/cluster/shift.c',
      'src/cluster/transfer.c',
      'src/cluster/wire.c',
      'src/cluster/worker.c',
      dependencies: [core, nats],
    ),
  )
  cluster = declare_dependency(sources: 'src/cli/worker.c', dependencies: cluster_library)

  # Only ./dev bench cluster builds it.
  executable(
    'hollow-worker',
    'bench/hollow_backend.c',
    link_whole: cli,
    dependencies: [api, cluster],
    build_by_default: false,
  )
endif

# The same with `serve` and `worker`, which the other hands over to. Loading the libraries for HTTP
# and TLS would add a tenth to every one-shot run.
executable(
  'cloche-serve',
  'src/cli/serve.c',
  link_whole: cli,
  dependencies: [api, cluster],
  install: true,
  install_dir: helpers_dir,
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
