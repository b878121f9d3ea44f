modules = [
  'bytes',
  'fault',
  'fence',
  'formula',
  'guard',
  'head',
  'host_rule',
  'id',
  'limit',
  'message',
  'monitor',
  'path',
  'quantity',
  'queue',
  'request_json',
  'resolver',
  'result',
  'screen',
  'secrets',
  'strlist',
  'utf8',
]

foreach module : modules
  test(
    module,
    executable('test_' + module, 'test_' + module + '.c', dependencies: [core, cmocka]),
    protocol: 'tap',
    env: ['CMOCKA_MESSAGE_OUTPUT=TAP'],
  )
endforeach
