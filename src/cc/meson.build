# The compiler is a program of its own, so that the library needs neither C++ nor LLVM.
llvm_config = find_program('llvm-config-16', required: get_option('compiler'))
has_compiler = llvm_config.found() and add_languages('cpp', native: false, required: get_option('compiler'))
if not has_compiler
  subdir_done()
endif

llvm_folders = run_command(llvm_config, '--includedir', '--libdir', '--bindir', check: true).stdout().split()
cpp = meson.get_compiler('cpp')
file_system = import('fs')
foreach needed : [
  llvm_folders[0] / 'llvm/IR/Module.h',
  llvm_folders[0] / 'clang/AST/AST.h',
  llvm_folders[0] / 'c++/v1/cmath',
  llvm_folders[1] / 'libclang-cpp.so',
]
  has_compiler = get_option('compiler').require(
    has_compiler and file_system.exists(needed),
    error_message: needed + ' is missing; run tools/install-packages compiler',
  ).allowed()
endforeach
if not has_compiler
  subdir_done()
endif

llvm_dep = declare_dependency(
  compile_args: ['-isystem', llvm_folders[0], '-fno-exceptions', '-DNDEBUG'],
  dependencies: cpp.find_library('LLVM-16', dirs: llvm_folders[1]),
)
# The time goes into LLVM's own library, so optimising our part further would only slow the build.
compiler_options = ['cpp_std=c++17', 'optimization=1', 'debug=false', 'b_sanitize=none', 'b_coverage=false']

subdir('colossus')
subdir('front')

# The compiler finds its headers and libraries in its own folder, in a build as in an installation.
compiler_home = get_option('libdir') / 'ipusim'
tile_compiler = executable(
  'ipusim-cc',
  front_sources,
  dependencies: [colossus_dep, front_dep],
  override_options: compiler_options + ['optimization=0'],
  install: true,
  install_dir: compiler_home,
)
tile_include = meson.project_source_root() / 'include/tile'
run_command('ln', '-sfn', tile_include, meson.current_build_dir() / 'include', check: true)
# Some of these headers have Poplar's names, and all that does is installed in the SDK's folder.
install_symlink('include', install_dir: compiler_home, pointing_to: 'sdk/tile')
install_subdir(
  tile_include,
  install_dir: compiler_home / 'sdk/tile',
  strip_directory: true,
  exclude_files: '.clang-format',
)
subdir('libc')
