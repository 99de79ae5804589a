test_support_sources += files('rig.c')
check_files += ['exchange/cases_test.c', 'exchange/faults_test.c', 'exchange/schedule_test.c']
