library_sources += files(
  'capnp.c',
  'codelets.c',
  'gp.c',
  'runtime_library.c',
  'sdk_types.c',
  'vertex_metadata.c',
)
library_sources += custom_target(
  output: 'runtime_library_files.c',
  input: files(
    'library/routine.s',
    'library/division.s',
    'library/memory.s',
    'library/stack.s',
    'library/stores.s',
  ),
  command: [embed, 'runtime_library_files', '@OUTPUT@', '@INPUT@'],
)
library_dependencies += dependency('liblz4')
