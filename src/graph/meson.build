library_sources += files(
  'codelets.c',
  'compiled.c',
  'fields.c',
  'graph.c',
  'mapping.c',
  'node.c',
  'pipeline.c',
  'program.c',
  'replicas.c',
  'tensor.c',
  'vertex.c',
  'view.c',
)
