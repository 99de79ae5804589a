library_sources += files(
  'exchanges.c',
  'job.c',
  'link.c',
  'places.c',
  'read.c',
  'tensors.c',
)
