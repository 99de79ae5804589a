# The tile's C library, which our own compiler builds: units.txt lists its members.
fs = import('fs')
newlib = get_option('newlib')
if not fs.is_file(newlib)
  error('the compiler needs newlib\'s sources at @0@: install the package newlib-source, or set -Dnewlib=FILE.tar.xz or -Dcompiler=disabled'.format(newlib))
endif

build_libc = [python, files('../../../tools/build/build_libc.py')]
libc_headers = custom_target(
  output: 'headers.stamp',
  command: [build_libc, 'headers', newlib, '@OUTDIR@', '@OUTPUT@'],
)
libc_assembly = custom_target(
  output: 'assembly.stamp',
  command: [build_libc, 'compile', tile_compiler, meson.current_source_dir(), '@OUTDIR@', '@OUTPUT@'],
  depends: libc_headers,
  depend_files: files(
    'arithmetic.h',
    'cxx_library.cpp',
    'cxx_support.cpp',
    'double_arithmetic.c',
    'double_conversions.c',
    'double_functions.c',
    'exit_handlers.c',
    'float_conversions.c',
    'float_functions.c',
    'format.c',
    'format.h',
    'format_real.c',
    'fused.c',
    'lock.h',
    'long_long.c',
    'real_helpers.h',
    'stdio.c',
    'system.c',
    'units.txt',
  ),
)
tile_libc = custom_target(
  output: 'libc.a',
  command: [build_libc, 'archive', ipusim, meson.current_source_dir(), '@OUTDIR@', '@OUTPUT@'],
  depends: libc_assembly,
  depend_files: files('setjmp.s'),
  build_by_default: true,
  install: true,
  install_dir: compiler_home / 'libc',
)
install_subdir(meson.current_build_dir() / 'include', install_dir: compiler_home / 'libc')
