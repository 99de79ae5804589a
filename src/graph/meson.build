library_sources += files(
  'codelets.c',
  'compiled.c',
  'fields.c',
  'graph.c',
  'mapping.c',
  'program.c',
  'tensor.c',
  'vertex.c',
  'view.c',
)
