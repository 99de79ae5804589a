test_programs += manuals
pytest_files += [
  'release/test_help.py',
  'release/test_installed.py',
  'release/test_manual.py',
  'release/test_stored.py',
  'release/test_stored_2.py',
  'release/test_stored_examples.py',
]

# Version 1.0's example programs, which see that version's headers alone.
foreach name : ['client', 'collective', 'nearest', 'pipeline', 'product', 'query']
  test_programs += executable(
    'stored-' + name,
    'stored/examples' / name / name + '.c',
    include_directories: 'stored/include',
    link_with: library,
    dependencies: cc.find_library('m'),
    build_by_default: false,
  )
endforeach
