/* What the ELF reader and writer agree on. */
#pragma once

#include <libelf.h>

#include "src/toolchain/object.h"

enum { ELF_MACHINE_IPU = 248, ELF_OS_ABI_IPU = 255, ELF_FLAG_KEEP = 1 << 21 };

/* The source lines: a header, the file names (each with its null), then elf_line records. */
#define ELF_LINES_SECTION ".ipusim.lines"
enum { ELF_LINES_VERSION = 1, ELF_MAX_SOURCE_FILES = 4000 };

struct elf_lines_header {
    uint32_t version, file_count;
};

struct elf_line {
    uint32_t section; /* its ELF index */
    struct object_line line;
};

/* Records of this type, after the lines, whose files they index. Left out if there are none. */
#define ELF_MACROS_SECTION ".ipusim.macros.1"

struct elf_expansion {
    uint32_t section; /* its ELF index */
    struct object_expansion expansion;
};

struct elf_reader {
    const char *name;
    struct error *error;
    char *bytes; /* a copy, since libelf wants to own them */
    size_t size;
    size_t copied; /* so that overlapping sections cannot multiply the file's size */
    Elf *elf;
    const Elf32_Ehdr *header;
    size_t section_count;
    int32_t *sections; /* the object's index for each ELF section, or -1 */
    struct object *object;
};

/* Reads the file into reader->object. In an executable, symbols become offsets in sections. */
bool elf_reader_open(struct elf_reader *reader, const char *name, const void *bytes, size_t size,
                     struct error *error);
/* Needed after a failure too. Frees the object unless the caller has taken it. */
void elf_reader_close(struct elf_reader *reader);

const Elf32_Shdr *elf_reader_section(const struct elf_reader *reader, size_t index);
