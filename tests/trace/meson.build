check_files += ['trace/reader_test.c']
pytest_files += [
  'trace/test_writer.py',
  'trace/test_report.py',
  'trace/test_export_diff.py',
  'trace/test_estimates.py',
  'trace/test_sweep.py',
  'trace/test_page.py',
  'trace/test_studies.py',
]
