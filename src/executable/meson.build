library_sources += files(
  'archive.c',
  'describe.c',
  'executable.c',
  'manifest.c',
  'saved.c',
  'tensor_source.c',
  'tile_image.c',
  'tile_memory.c',
)
