library_sources += files(
  'collectives/collectives.c',
  'collectives/ring_passes.c',
  'collectives/rings.c',
  'common.c',
  'elementwise/body.c',
  'elementwise/bundles.c',
  'elementwise/elementwise.c',
  'elementwise/expr.c',
  'elementwise/loop.c',
  'elementwise/lower.c',
  'elementwise/lower_float.c',
  'elementwise/lower_integer.c',
  'elementwise/parse.c',
  'gather.c',
  'layout.c',
  'matmul.c',
  'matmul_pack.c',
  'matmul_plan.c',
  'reduce.c',
  'reduce_stage.c',
)

library_sources += custom_target(
  input: files(
    'asm/amp.s',
    'asm/gather.s',
    'asm/pack.s',
    'asm/reduce.s',
  ),
  output: 'kernel_sources.c',
  command: [embed, 'kernel_sources', '@OUTPUT@', '@INPUT@'],
)
