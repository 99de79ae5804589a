records = custom_target(
  input: '../../../isa/instructions.tsv',
  output: 'records.td',
  command: [python, '-B', files('../../../tools/build/gen_records.py'), '@INPUT@', '@OUTPUT@'],
)
tablegen = find_program(llvm_folders[2] / 'llvm-tblgen')
tables = []
foreach table : ['asm-writer', 'callingconv', 'dag-isel', 'instr-info', 'register-info', 'subtarget']
  tables += custom_target(
    input: ['target.td', 'patterns.td', 'pseudos.td', 'registers.td', records],
    output: table + '.inc',
    command: [
      tablegen, '-gen-' + table, '@INPUT0@', '-o', '@OUTPUT@',
      '-I', llvm_folders[0], '-I', '@CURRENT_SOURCE_DIR@', '-I', '@OUTDIR@',
    ],
  )
endforeach

# LLVM's headers take most of each file's time, so several files are compiled as one.
colossus = static_library(
  'colossus',
  'asm_printer.cpp',
  'bundles.cpp',
  'frames.cpp',
  'hardware_loops.cpp',
  'inline_assembly.cpp',
  'instructions.cpp',
  'registers.cpp',
  'steps.cpp',
  'turns.cpp',
  'machine_code.cpp',
  'legal_operations.cpp',
  'lower_calls.cpp',
  'lower_conditions.cpp',
  'lower_memory.cpp',
  'lower_vectors.cpp',
  'lowering.cpp',
  'selection.cpp',
  'backend.cpp',
  'check_module.cpp',
  'prepare_loops.cpp',
  'prepare_module.cpp',
  'target_machine.cpp',
  'vector_loops.cpp',
  tables,
  include_directories: includes,
  cpp_args: ['-isystem', meson.current_build_dir()], # TableGen's code has unused parameters
  implicit_include_directories: false,
  dependencies: llvm_dep,
  override_options: compiler_options + ['unity=on', 'unity_size=9'],
)
colossus_dep = declare_dependency(link_with: colossus, include_directories: includes, dependencies: llvm_dep)
