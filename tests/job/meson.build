test_programs += executable(
  'heat-reference',
  'heat_reference.c',
  dependencies: cc.find_library('m'),
  build_by_default: false,
)
pytest_files += ['job/test_examples.py', 'job/test_jobs.py', 'job/test_large_jobs.py']
pytest_files += ['job/test_irregular.py', 'job/test_printing.py']
