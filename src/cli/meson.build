# Only cloche-serve has these.
serve_sources = files('serve.c', nats.found() ? 'worker.c' : 'no_cluster.c')

# The unit tests have these too.
score_sources = files('eval_figures.c', 'eval_score.c')

needs = [agent, mcp, service, vm, dependency('inih')]
library = static_library(
  'cli',
  'ask.c',
  'build_expect.c',
  'build_request.c',
  'config_file.c',
  'config_section.c',
  'doctor.c',
  'env.c',
  'env_check.c',
  'eval.c',
  'eval_questions.c',
  'eval_report.c',
  'export_artifacts.c',
  'gc.c',
  'inspect.c',
  'keys.c',
  'main.c',
  'mcp.c',
  'option.c',
  'print_checks.c',
  'print_record.c',
  'run.c',
  'runs.c',
  'setting_value.c',
  'settings_load.c',
  'terminal.c',
  score_sources,
  dependencies: needs,
)
cli = declare_dependency(link_whole: library, dependencies: needs)
