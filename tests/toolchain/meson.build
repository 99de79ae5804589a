check_files += [
  'toolchain/assembler_test.c',
  'toolchain/builder_test.c',
  'toolchain/diagnostics_test.c',
  'toolchain/disassembler_test.c',
  'toolchain/elf_test.c',
  'toolchain/linker_test.c',
]
pytest_files += [
  'toolchain/test_as.py',
  'toolchain/test_call.py',
  'toolchain/test_instruction_table.py',
  'toolchain/test_libraries.py',
]
