pytest_files += ['libc/test_arithmetic.py', 'libc/test_builtins.py', 'libc/test_programs.py']
