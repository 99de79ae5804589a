library_sources += files(
  'copies.c',
  'exchanges.c',
  'job.c',
  'link.c',
  'places.c',
  'read.c',
  'tensors.c',
)
