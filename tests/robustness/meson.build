pytest_files += [
  'robustness/test_failed_allocations.py',
  'robustness/test_limits.py',
  'robustness/test_nothing_lost.py',
  'robustness/test_ordinary_files.py',
  'robustness/test_outputs.py',
]

foreach name : ['failing', 'localised']
  test_programs += shared_module(name, name + '.c', name_prefix: '', build_by_default: false,
                                 override_options: ['b_sanitize=none'])
endforeach
