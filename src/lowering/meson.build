library_sources += files(
  'allocate.c',
  'compile.c',
  'emit.c',
  'fingerprint.c',
  'lay_out.c',
  'leaner.c',
  'link.c',
  'liveness.c',
  'local.c',
  'lower.c',
  'moves.c',
  'operands.c',
  'overflow.c',
  'place.c',
  'rehearse.c',
  'replicas.c',
  'route.c',
  'side_by_side.c',
  'stage.c',
  'writers.c',
)

library_sources += custom_target(
  input: files(
    'copy.s',
  ),
  output: 'lowering_sources.c',
  command: [embed, 'lowering_sources', '@OUTPUT@', '@INPUT@'],
)
