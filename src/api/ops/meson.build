library_sources += files(
  'indexing.c',
  'nn.c',
  'op_request.c',
  'ops.c',
  'random.c',
)
