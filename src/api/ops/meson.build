library_sources += files(
  'indexing.c',
  'op_request.c',
  'ops.c',
  'random.c',
)
