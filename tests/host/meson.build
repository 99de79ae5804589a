check_files += ['host/process_test.c']
pytest_files += ['host/test_names.py']
