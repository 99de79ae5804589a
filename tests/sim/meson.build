test_support_sources += files('pair.c', 'random_program.c')
check_files += ['sim/engines_thread_test.c']
