library_sources += files(
  'capnp.c',
  'codelets.c',
  'description.c',
  'description_text.c',
  'gp.c',
  'inspect.c',
  'poplar_exec.c',
  'poplar_front_end.c',
  'poplar_host.c',
  'poplar_metadata.c',
  'runtime_library.c',
  'sdk_types.c',
  'unpack.c',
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
    'library/trigonometry.s',
  ),
  command: [embed, 'runtime_library_files', '@OUTPUT@', '@INPUT@'],
)
library_dependencies += dependency('liblz4')
public_headers += ['inspect.h']
commands += ['inspect']
