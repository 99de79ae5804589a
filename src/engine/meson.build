library_sources += files(
  'device.c',
  'engine.c',
  'faults.c',
  'health.c',
  'host_functions.c',
  'outputs.c',
  'registers.c',
  'replay.c',
  'report.c',
  'run.c',
  'streams.c',
  'task.c',
  'tensors.c',
)

library_sources += custom_target(
  input: files(
    'health.s',
  ),
  output: 'engine_sources.c',
  command: [embed, 'engine_sources', '@OUTPUT@', '@INPUT@'],
)
