test_dependencies += dependency('mpfr')
test_support_sources += files(
  'accumulator_model.c',
  'aux_cases.c',
  'aux_model.c',
  'control_cases.c',
  'main_cases.c',
  'real.c',
  'rig.c',
  'written.c',
)
check_files += ['isa/forms_test.c', 'isa/numerics_test.c', 'isa/sweep_test.c']
pytest_files += ['isa/test_reference.py']
