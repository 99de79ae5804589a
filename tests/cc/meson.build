pytest_files += [
  'cc/test_cache.py',
  'cc/test_command.py',
  'cc/test_vertices.py',
]
if has_compiler
  test_programs += tile_compiler
endif
