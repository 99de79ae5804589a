# Each is targets/NAME.json, which is embedded under its bare name.
built_in_targets = ['gc200', 'bow', 'c600', 'm2000', 'pod16', 'pod64', 'bow-pod16', 'bow-pod64']

target_files = []
foreach name : built_in_targets
  target_files += import('fs').copyfile('targets' / name + '.json', name)
endforeach
library_sources += custom_target(
  input: target_files,
  output: 'built_in_targets.c',
  command: [embed, 'built_in_targets', '@OUTPUT@', '@INPUT@'],
)

library_sources += files(
  'describe.c',
  'diagnosis.c',
  'document.c',
  'executable.c',
  'figures.c',
  'front_end.c',
  'machine.c',
  'machine_links.c',
  'machine_ranks.c',
  'machine_run.c',
  'npy.c',
  'pod_report.c',
  'ranks.c',
  'run.c',
  'simulation.c',
  'simulation_load.c',
  'simulation_ranks.c',
  'simulation_trace.c',
  'summary.c',
  'target.c',
  'target_api.c',
  'target_failures.c',
  'tensor_copy.c',
  'tensor_source.c',
  'tile_list.c',
  'tile_memory.c',
)
public_headers += ['run.h', 'target.h']
commands += ['run', 'targets']
command_sources += files('../../tools/ipusim/launcher.c', '../../tools/ipusim/options.c')
command_dependencies += dependency('dl')
