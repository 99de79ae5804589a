library_sources += files(
  'asm/aliases.c', 'asm/bundles.c', 'asm/conditions.c', 'asm/data.c', 'asm/diagnostics.c',
  'asm/expression.c', 'asm/forms.c', 'asm/macros.c', 'asm/operands.c', 'asm/scan.c',
  'asm/sections.c', 'asm/source.c', 'asm/statements.c', 'asm/symbols.c',
  'assembler.c', 'elf_image.c', 'elf_read.c', 'elf_write.c', 'image.c', 'link_place.c',
  'link_resolve.c', 'linker.c', 'load.c', 'names.c', 'object.c', 'preprocess.c',
  'real.c', 'relocation.c', 'disassembler.c', 'listing.c', 'public.c', 'source_files.c',
  'tile_image.c',
)
library_sources += files(
  'call/buffers.c', 'call/call.c', 'call/profile.c', 'call/program.c', 'call/registers.c',
  'call/report.c', 'call/values.c', 'call/vertex.c',
)
public_headers += ['toolchain.h', 'call.h']
commands += ['as', 'dis', 'call']
command_sources += files('../../tools/ipusim/sources.c')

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

library_sources += files('dwarf_lines.c')
library_dependencies += dependency('libdw')
