# A sanitized library cannot be loaded into a plain Python.
if has_python and get_option('b_sanitize') == 'none'
  test_programs += python_package
  pytest_files += [
    'python/test_declarations.py',
    'python/test_graphs.py',
    'python/test_jax.py',
    'python/test_notebook.py',
    'python/test_running.py',
    'python/test_torch.py',
  ]
endif
