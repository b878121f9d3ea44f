model_helper_sources = files('connection_log.c', 'host_rule.c', 'language.c')

model_daemon_sources = files('file_info.c', 'file_manifest.c')

model_table_sources = files(
  'check_caveats.c',
  'check_result.c',
  'expect.c',
  'read_settings.c',
  'sql_query.c',
  'sql_token.c',
  'table_extension.c',
  'table_summary.c',
)

needs = [env, dependency('libpcre2-8'), cc.find_library('unistring', has_headers: 'uninorm.h')]
library = static_library(
  'model',
  model_daemon_sources,
  model_helper_sources,
  model_table_sources,
  'defined_language.c',
  'endpoint.c',
  'exec_spec.c',
  'file_sink.c',
  'input.c',
  'json_schema.c',
  'limits.c',
  'markdown_fence.c',
  'packages.c',
  'pattern.c',
  'report.c',
  'request.c',
  'request_json.c',
  'result.c',
  'result_json.c',
  'security_event.c',
  'tenant.c',
  'tool_set.c',
  'workspace_snapshot.c',
  dependencies: needs,
)
model = declare_dependency(link_with: library, dependencies: needs)
