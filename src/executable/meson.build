library_sources += files(
  'archive.c',
  'backtrace.c',
  'describe.c',
  'executable.c',
  'manifest.c',
  'saved.c',
  'saved_debug.c',
  'tensor_source.c',
  'tile_image.c',
  'tile_memory.c',
  'unwind.c',
  'vertex_blocks.c',
)
