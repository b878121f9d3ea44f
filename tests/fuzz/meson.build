# Only ./dev fuzz builds these, with clang. Other builds list them for clang-tidy.
fuzz_targets = {
  'completions': [],
  'e2b': [],
  'errors': [],
  'forms': [],
  'jwt': [],
  'mcp': [],
  'messages': [],
  'proxy': [],
  'requests': [],
  'signatures': [],
  'tables': reader_sources,
  'workspaces': [],
}

fuzz_libraries = [api, reader_libraries]
if nats.found()
  fuzz_targets += {'cluster': [], 'guests': []}
  fuzz_libraries += [cluster, vm]
endif

foreach name, sources : fuzz_targets
  executable(
    'fuzz_' + name,
    'fuzz_' + name + '.c',
    sources,
    dependencies: fuzz_libraries,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
