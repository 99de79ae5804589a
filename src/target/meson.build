library_sources += files(
  'target.c',
  'target_failures.c',
  'target_network.c',
)

# Each is built_in/NAME.json, which is embedded under its bare name.
built_in_targets = ['gc200', 'bow', 'c600', 'm2000', 'pod16', 'pod64', 'bow-pod16', 'bow-pod64']

target_files = []
foreach name : built_in_targets
  target_files += import('fs').copyfile('built_in' / name + '.json', name)
endforeach
library_sources += custom_target(
  input: target_files,
  output: 'built_in_targets.c',
  command: [embed, 'built_in_targets', '@OUTPUT@', '@INPUT@'],
)
