library_sources += files(
  'filter.c',
  'names.c',
  'sink.c',
  'text.c',
  'write_functions.c',
  'write_issues.c',
  'write_memory.c',
  'write_traffic.c',
  'writer.c',
)
