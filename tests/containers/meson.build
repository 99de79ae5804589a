pytest_files += [
  'containers/test_gp.py',
  'containers/test_inspect.py',
  'containers/test_poplar_exec.py',
  'containers/test_runtime_library.py',
]
check_files += ['containers/capnp_test.c']
