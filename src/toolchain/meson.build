library_sources += files(
  'asm/aliases.c',
  'asm/bundles.c',
  'asm/conditions.c',
  'asm/data.c',
  'asm/diagnostics.c',
  'asm/expression.c',
  'asm/forms.c',
  'asm/macros.c',
  'asm/operands.c',
  'asm/scan.c',
  'asm/sections.c',
  'asm/source.c',
  'asm/statements.c',
  'asm/symbols.c',
  'assembler.c',
  'builder/block.c',
  'builder/code.c',
  'builder/encode.c',
  'builder/output.c',
  'disassembler.c',
  'elf/dwarf_lines.c',
  'elf/elf_image.c',
  'elf/elf_read.c',
  'elf/elf_write.c',
  'gp/capnp.c',
  'gp/codelets.c',
  'gp/gp.c',
  'gp/sdk_types.c',
  'gp/unpack.c',
  'gp/vertex_metadata.c',
  'image.c',
  'library/object_archive.c',
  'library/runtime_library.c',
  'link/call_graph.c',
  'link/link_mark.c',
  'link/link_place.c',
  'link/link_provided.c',
  'link/link_resolve.c',
  'link/link_stacks.c',
  'link/linker.c',
  'link/stack_records.c',
  'listing.c',
  'load.c',
  'object.c',
  'preprocess.c',
  'relocation.c',
  'source_files.c',
  'source_options.c',
)

# The library holds the tile headers itself; the installed copies are for reading.
tile_headers = {
  'arch': files('../../include/tile/arch/gc_tile_defines.h'),
  'poplar': files(
    '../../include/tile/poplar/AvailableVTypes.h',
    '../../include/tile/poplar/StackSizeDefs.hpp',
    '../../include/tile/poplar/TileConstants.hpp',
  ),
}
foreach folder, headers : tile_headers
  library_sources += custom_target(
    input: headers,
    output: 'tile_headers_@0@.c'.format(folder),
    command: [embed, 'tile_headers_' + folder, '@OUTPUT@', '@INPUT@'],
  )
  install_headers(headers, subdir: 'ipusim/tile' / folder)
endforeach

library_sources += custom_target(
  input: files(
    'library/routine.s',
    'library/division.s',
    'library/memory.s',
    'library/stack.s',
    'library/stores.s',
    'library/trigonometry.s',
  ),
  output: 'runtime_library_files.c',
  command: [embed, 'runtime_library_files', '@OUTPUT@', '@INPUT@'],
)
library_dependencies += [dependency('libdw'), dependency('liblz4')]
