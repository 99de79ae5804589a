# Those that include Clang's headers are slow to compile, and come first.
front_sources = files(
  'c_family.cpp',
  'vertices.cpp',
  'vertex_text.cpp',
  'tile_target.cpp',
  'inputs.cpp',
  'ir.cpp',
  'main.cpp',
  'request.cpp',
)

front_paths = {
  'CLANG_HEADERS': llvm_folders[1] / 'clang/16/include',
  'LIBCXX_HEADERS': llvm_folders[1] / '../include/c++/v1',
}
front_arguments = []
foreach name, path : front_paths
  front_arguments += '-D@0@="@1@"'.format(name, path)
endforeach
front_dep = declare_dependency(
  compile_args: front_arguments,
  dependencies: [cpp.find_library('clang-cpp', dirs: llvm_folders[1]), dependency('threads')],
)
