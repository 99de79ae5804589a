check_files += [
  'ops/elementwise_test.c', 'ops/matmul_test.c', 'ops/random_test.c',
  'ops/reduce_test.c',
  'ops/wide_test.c',
]
pytest_files += ['ops/test_examples.py']
in_process_files += [
  'ops/test_gradients.py',
  'ops/test_indexing.py',
  'ops/test_nn.py',
  'ops/test_random.py',
  'ops/test_reductions.py',
]
test_support_sources += files('bench.c')

foreach name : ['cycles', 'knowledge', 'nearest', 'product', 'query', 'spiking']
  test_programs += executable(
    name,
    files('../../docs/examples' / name / name + '.c'),
    dependencies: [ipusim_dep, cc.find_library('m')],
    build_by_default: false,
  )
endforeach
