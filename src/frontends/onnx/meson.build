library_sources += files(
  'array.c',
  'bind.c',
  'compile.c',
  'describe.c',
  'elementwise.c',
  'external.c',
  'fold.c',
  'folded.c',
  'front_end.c',
  'indices.c',
  'input_rule.c',
  'inputs.c',
  'lower.c',
  'model.c',
  'node.c',
  'operators.c',
  'precision.c',
  'products.c',
  'reductions.c',
  'session.c',
  'shapes.c',
  'slices.c',
  'uncast.c',
  'value.c',
  'windows.c',
  'wire.c',
)

protobuf_c = dependency('libprotobuf-c')
onnx_schema = get_option('onnx_schema')
if not import('fs').is_file(onnx_schema)
  error('@0@ is missing: install libonnx-dev, or set -Donnx_schema'.format(onnx_schema))
endif
onnx_messages = custom_target(
  input: import('fs').copyfile(onnx_schema, 'onnx.proto'),
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [find_program('protoc-c'), '-I@OUTDIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)
library_sources += onnx_messages
library_dependencies += protobuf_c
