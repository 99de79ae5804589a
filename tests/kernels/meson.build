check_files += [
  'kernels/elementwise_test.c', 'kernels/matmul_test.c', 'kernels/random_test.c',
  'kernels/reduce_test.c',
]
pytest_files += ['kernels/test_examples.py']
test_support_sources += files('bench.c')

foreach name : ['nearest', 'product', 'query']
  test_programs += executable(
    name,
    files('../../docs/examples' / name / name + '.c'),
    dependencies: [ipusim_dep, cc.find_library('m')],
    build_by_default: false,
  )
endforeach
