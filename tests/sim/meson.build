test_support_sources += files('random_program.c')
check_files += ['sim/engines_thread_test.c']
