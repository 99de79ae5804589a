library_sources += files(
  'device.c',
  'engine.c',
  'faults.c',
  'health.c',
  'run.c',
  'streams.c',
  'task.c',
)

library_sources += custom_target(
  input: files(
    'health.s',
  ),
  output: 'engine_sources.c',
  command: [embed, 'engine_sources', '@OUTPUT@', '@INPUT@'],
)
