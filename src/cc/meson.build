# The compiler is a program of its own, so that the library needs neither C++ nor LLVM.
llvm_config = find_program('llvm-config-16', required: get_option('compiler'))
has_compiler = llvm_config.found() and add_languages('cpp', native: false, required: get_option('compiler'))
if not has_compiler
  subdir_done()
endif

llvm_folders = run_command(llvm_config, '--includedir', '--libdir', '--bindir', check: true).stdout().split()
cpp = meson.get_compiler('cpp')
llvm_dep = declare_dependency(
  compile_args: ['-isystem', llvm_folders[0], '-fno-exceptions', '-DNDEBUG'],
  dependencies: cpp.find_library('LLVM-16', dirs: llvm_folders[1]),
)
# The time goes into LLVM's own library, so optimising our part further would only slow the build.
compiler_options = ['cpp_std=c++17', 'optimization=1', 'debug=false', 'b_sanitize=none', 'b_coverage=false']

subdir('colossus')
