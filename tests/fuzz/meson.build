# Only ./dev fuzz builds these, with clang. Other builds list them for clang-tidy.
fuzz_targets = {
  'errors': [],
  'jwt': [],
  'messages': [],
  'proxy': [],
  'requests': [],
  'signatures': [],
  'tables': reader_sources,
}

fuzz_libraries = [api, reader_libraries]
if nats.found()
  fuzz_targets += {'cluster': []}
  fuzz_libraries += cluster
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
