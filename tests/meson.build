# Each folder adds to these lists: a Check suite for each C file, a pytest run for each Python file.
check_files = []
pytest_files = []
test_support_sources = files('support/main.c')
test_dependencies = [check, library_dependencies]
test_programs = [] # built before the Python tests run

foreach folder : [
  'isa', 'sim', 'toolchain', 'containers', 'exchange', 'job', 'runtime', 'trace', 'graph',
  'kernels', 'debug', 'pod', 'onnx', 'abi', 'fuzz', 'robustness',
]
  subdir(folder)
endforeach

fs = import('fs')
test_environment = {
  'IPUSIM_SOURCE': meson.project_source_root(),
  'IPUSIM_BUILD': meson.project_build_root(),
  'IPUSIM_TEST_DATA': meson.project_source_root() / get_option('test_data'),
  'IPUSIM_SANITIZE': get_option('b_sanitize'),
  'PYTHONDONTWRITEBYTECODE': '1',
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
}
test_support = static_library(
  'test-support',
  test_support_sources,
  generated_headers,
  include_directories: includes,
  dependencies: test_dependencies,
  build_by_default: false,
)

foreach path : check_files
  program = executable(
    path.split('.')[0].underscorify(),
    path,
    generated_headers,
    include_directories: includes,
    link_with: [test_support, internal_library],
    dependencies: test_dependencies,
    build_by_default: false,
  )
  test(path, program, env: test_environment, timeout: 600, suite: 'check')
endforeach

# Debian's packages belong to its own Python, which need not be first on the PATH.
test_python = find_program('/usr/bin/python3', 'python3')
foreach path : pytest_files
  test(
    path,
    test_python,
    args: ['-m', 'pytest', '-q', '-rs', '-p', 'no:cacheprovider', files(path)],
    env: test_environment,
    depends: [ipusim, test_programs],
    timeout: 600,
    suite: 'python',
  )
endforeach
