check_files += ['training/gradient_test.c', 'training/graph_test.c']
