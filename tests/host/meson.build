check_files += ['host/files_test.c']
check_files += ['host/float_state_test.c', 'host/fork_test.c', 'host/process_test.c']
pytest_files += ['host/test_closed_descriptors.py', 'host/test_entries.py', 'host/test_names.py']
