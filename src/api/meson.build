library_sources += files(
  'engine.c',
  'graph.c',
  'onnx.c',
  'ops.c',
  'pod.c',
  'program.c',
  'sweep.c',
  'target.c',
  'tensor.c',
  'toolchain.c',
  'training.c',
)
