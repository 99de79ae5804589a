check_files += ['pod/collectives_test.c', 'pod/graphs_test.c', 'pod/ranks_test.c', 'pod/virtual_test.c']
pytest_files += ['pod/test_examples.py', 'pod/test_links.py',
  'pod/test_networks.py', 'pod/test_ranks.py']

test_programs += mpi_module
foreach name : ['collective', 'pipeline']
  test_programs += executable(
    name,
    files('../../docs/examples' / name / name + '.c'),
    dependencies: [ipusim_dep, cc.find_library('m')],
    build_by_default: false,
  )
endforeach
