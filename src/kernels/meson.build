public_headers += ['ops.h']
library_sources += files(
  'api.c', 'body.c', 'bundles.c', 'common.c', 'elementwise.c', 'expr.c', 'gather.c', 'layout.c',
  'loop.c', 'lower.c', 'lower_float.c', 'lower_integer.c', 'matmul.c', 'matmul_pack.c',
  'matmul_plan.c', 'parse.c', 'reduce.c', 'reduce_stage.c',
)
library_sources += custom_target(
  input: files('asm/amp.s', 'asm/gather.s', 'asm/pack.s', 'asm/reduce.s'),
  output: 'kernel_sources.c',
  command: [embed, 'kernel_sources', '@OUTPUT@', '@INPUT@'],
)
library_sources += files('collectives.c', 'ring_passes.c', 'rings.c')
