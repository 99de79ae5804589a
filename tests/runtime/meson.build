check_files += ['runtime/run_test.c']
pytest_files += ['runtime/test_failures.py', 'runtime/test_npy.py', 'runtime/test_targets.py']
