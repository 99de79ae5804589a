library_sources += files(
  'buffers.c',
  'call.c',
  'program.c',
  'registers.c',
  'report.c',
  'values.c',
  'vertex.c',
)
