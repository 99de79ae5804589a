library_sources += files(
  'poplar_exec.c',
  'poplar_front_end.c',
  'poplar_metadata.c',
)
