library_sources += files(
  'codelets.c',
  'fields.c',
  'graph.c',
  'mapping.c',
  'node.c',
  'pipeline.c',
  'program.c',
  'replicas.c',
  'tensor.c',
  'tile_set.c',
  'vertex.c',
  'view.c',
)
