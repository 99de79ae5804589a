if has_compiler
  pytest_files += ['codegen/test_code.py', 'codegen/test_programs.py', 'codegen/test_random.py']
endif
