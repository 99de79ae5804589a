test_programs += manuals
pytest_files += [
  'release/test_help.py',
  'release/test_installed.py',
  'release/test_manual.py',
  'release/test_stored.py',
]
