library_sources += files(
  'base.c',
  'collectives.c',
  'engine.c',
  'front_ends.c',
  'graph.c',
  'onnx.c',
  'ops.c',
  'pod.c',
  'program.c',
  'sweep.c',
  'target.c',
  'tensor.c',
  'toolchain.c',
  'trace.c',
  'training.c',
  'virtual_graph.c',
)

subdir('inspect')
