# Each folder adds to these lists: a Check suite for each C file, a pytest run for each Python file.
check_files = []
pytest_files = []
in_process_files = [] # Python files that load the library, and start no other program
test_support_sources = files('support/main.c')
test_dependencies = [check, library_dependencies]
test_programs = [] # built before the Python tests run

foreach folder : [
  'isa', 'sim', 'toolchain', 'containers', 'exchange', 'job', 'runtime', 'trace', 'graph',
  'ops', 'debug', 'engine', 'pod', 'onnx', 'training', 'abi', 'release', 'fuzz', 'robustness', 'host',
  'libc',
  'sdk',
  'cc',
  'codegen',
  'python',
]
  subdir(folder)
endforeach

test_environment = {
  'IPUSIM_SOURCE': meson.project_source_root(),
  'IPUSIM_BUILD': meson.project_build_root(),
  'IPUSIM_TEST_DATA': meson.project_source_root() / get_option('test_data'),
  'IPUSIM_CC_SECONDS': '60',
  'IPUSIM_SANITIZE': get_option('b_sanitize'),
  'IPUSIM_CACHE': meson.current_build_dir() / 'cache',
  'OPENBLAS_NUM_THREADS': '1',
  'PYTEST_DISABLE_PLUGIN_AUTOLOAD': '1',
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

# Before 1.7, Meson puts whatever a test names into the default target, except for one output of a
# custom target. So a test names only a stamp that follows its programs, as the $0 of a shell:
# `meson test` builds them, and `ninja` and `meson install` do not.
shell = find_program('sh')
stamp_options = {'command': [find_program('touch'), '@OUTPUT@'], 'build_by_default': false}
stamps = []

foreach path : check_files
  name = path.split('.')[0].underscorify()
  program = executable(
    name,
    path,
    generated_headers,
    include_directories: includes,
    link_with: [test_support, internal_library],
    dependencies: test_dependencies,
    build_by_default: false,
  )
  stamp = custom_target(input: program, output: name + '.stamp', kwargs: stamp_options)
  stamps += stamp
  test(
    path,
    shell,
    args: ['-c', 'exec "$@"', stamp[0], program.full_path()],
    env: test_environment,
    timeout: 600,
    suite: 'check',
  )
endforeach

# Debian's packages belong to its own Python, which need not be first on the PATH.
test_python = find_program('/usr/bin/python3', 'python3')
pytest = [test_python.full_path(), '-m', 'pytest', '-qrs', '--tb=short', '-p', 'no:cacheprovider']
stamp = custom_target(input: [ipusim, test_programs], output: 'python.stamp', kwargs: stamp_options)
preloaded = {}
if get_option('b_sanitize').contains('address') and cc.get_id() == 'gcc'
  runtime = run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true).stdout().strip()
  # Python itself leaks.
  preloaded = {'LD_PRELOAD': runtime, 'ASAN_OPTIONS': 'detect_leaks=0'}
endif
foreach path : pytest_files + in_process_files
  test(
    path,
    shell,
    args: ['-c', 'exec "$@"', stamp[0], pytest, files(path)],
    env: test_environment + (path in in_process_files ? preloaded : {}),
    depends: ipusim,
    timeout: 600,
    suite: 'python',
  )
endforeach

alias_target('test-programs', stamps, stamp)
