modules = [
  'body_budget',
  'bytes',
  'classify',
  'database',
  'decimal',
  'fault',
  'fence',
  'figures',
  'flush',
  'formula',
  'guard',
  'head',
  'host_rule',
  'id',
  'json_long',
  'json_write',
  'language',
  'lexicon',
  'limit',
  'message',
  'monitor',
  'path',
  'personal',
  'procfs',
  'quantity',
  'queue',
  'range',
  'recipe',
  'reply',
  'request_json',
  'resolver',
  'result',
  'screen',
  'secrets',
  'sql',
  'strlist',
  'utf8',
]

foreach module : modules
  test(
    module,
    executable('test_' + module, 'test_' + module + '.c', dependencies: [api, cmocka]),
    protocol: 'tap',
    env: ['CMOCKA_MESSAGE_OUTPUT=TAP', 'MIGRATIONS=' + meson.project_source_root() / 'migrations'],
  )
endforeach

# The reader is no part of the program: only the table helper has it.
reader = static_library(
  'reader',
  reader_sources,
  include_directories: src,
  dependencies: [table_libraries, reader_libraries],
)

foreach module : ['date', 'numeral']
  test(
    module,
    executable('test_' + module, 'test_' + module + '.c', link_with: reader, dependencies: [core, cmocka]),
    protocol: 'tap',
    env: ['CMOCKA_MESSAGE_OUTPUT=TAP'],
  )
endforeach
