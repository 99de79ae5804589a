check_files += ['graph/random_test.c']
