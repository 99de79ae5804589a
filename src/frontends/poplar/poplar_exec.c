#include "src/frontends/poplar/poplar_exec.h"

#include <errno.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/toolchain/elf/elf_format.h"
#include "src/toolchain/gp/unpack.h"
#include "src/toolchain/library/ar_format.h"

static const char magic[] = "GC_EXE_3";
enum { MAGIC_BYTES = sizeof magic - 1, HEADER_BYTES = MAGIC_BYTES + 4 * 8 };

bool poplar_exec_recognises(const char *name, const void *bytes, size_t size) {
    return (size >= MAGIC_BYTES && !memcmp(bytes, magic, MAGIC_BYTES - 1)) ||
           path_has_suffix(name, ".poplar_exec");
}

struct part {
    const char *name;
    uint64_t size, packed_size, limit;
};

static bool check_header(const uint8_t *bytes, size_t size, struct part parts[2],
                         struct error *error) {
    if (size < HEADER_BYTES)
        return fail_input(error, "it is truncated: the header alone has %d bytes", HEADER_BYTES);
    if (memcmp(bytes, magic, MAGIC_BYTES - 1) != 0)
        return fail_input(error, "it is no Poplar executable: it does not start with %s", magic);
    unsigned version = bytes[MAGIC_BYTES - 1];
    if (version != '3')
        return fail_input(error,
                          "it is from an SDK version that ipusim does not know: its format is "
                          "GC_EXE_%c, not %s",
                          version > ' ' && version < 127 ? version : '?', magic);
    uint64_t total = HEADER_BYTES;
    for (unsigned i = 0; i < 2; i++) {
        parts[i].size = little_endian(bytes + MAGIC_BYTES + 16 * i, 8);
        parts[i].packed_size = little_endian(bytes + MAGIC_BYTES + 16 * i + 8, 8);
        if (parts[i].size > parts[i].limit || parts[i].packed_size > 2 * parts[i].limit)
            return fail_input(error, "its %s is larger than the limit of %u MiB", parts[i].name,
                              (unsigned)(parts[i].limit >> 20));
        total += parts[i].packed_size;
    }
    return total == size ||
           fail_input(error, "it is %s: it has %zu bytes, but its header says %llu",
                      total > size ? "truncated" : "corrupt", size, (unsigned long long)total);
}

static bool unpack_part(const uint8_t *bytes, const struct part *part, struct buffer *contents,
                        struct error *error) {
    if (lz4_unpack(bytes, part->packed_size, part->size, contents, error))
        return true;
    error_prefix(error, "the %s: ", part->name);
    return false;
}

static bool read_segments(struct poplar_tile *tile, Elf *elf, unsigned count, struct error *error) {
    for (unsigned i = 0; i < count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(elf, (int)i, &header) ||
            header.p_offset + header.p_filesz > tile->elf_size)
            return fail_input(error, "segment %u is truncated or corrupt", i);
        if (header.p_type != PT_LOAD || !header.p_filesz)
            continue;
        struct poplar_segment *segment = ARRAY_PUSH(tile->segments);
        if (!segment)
            return fail_memory(error);
        *segment = (struct poplar_segment){(uint32_t)header.p_vaddr, (uint32_t)header.p_filesz,
                                           tile->elf + header.p_offset};
    }
    return true;
}

static void read_sizes(struct poplar_tile *tile, Elf *elf, size_t names) {
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || header.sh_size != 4 || header.sh_offset + 4 > tile->elf_size)
            continue;
        uint32_t value = (uint32_t)little_endian(tile->elf + header.sh_offset, 4);
        if (!strcmp(name, "info_code_size"))
            tile->code_bytes = value;
        else if (!strcmp(name, "info_data_size"))
            tile->data_bytes = value;
        else if (!strcmp(name, "info_stack_size"))
            tile->stack_bytes = value;
    }
}

static bool read_tile(struct poplar_tile *tile, struct error *error) {
    errno = 0;
    Elf *elf = elf_memory((char *)tile->elf, tile->elf_size);
    GElf_Ehdr header;
    bool ok = (elf && gelf_getclass(elf) == ELFCLASS32 && gelf_getehdr(elf, &header) &&
               header.e_ident[EI_DATA] == ELFDATA2LSB && header.e_machine == ELF_MACHINE_IPU &&
               header.e_type == ET_EXEC) ||
              fail_input(error, "it is not an ELF executable for the IPU");
    if (ok && header.e_phnum > POPLAR_MAX_SEGMENTS)
        ok = fail_input(error, "it has more than the limit of %d segments", POPLAR_MAX_SEGMENTS);
    ok = ok && read_segments(tile, elf, header.e_phnum, error);
    if (ok) {
        tile->entry = (uint32_t)header.e_entry;
        read_sizes(tile, elf, header.e_shstrndx);
    }
    elf_end(elf);
    if (ok || errno != ENOMEM)
        return ok;
    error_clear(error);
    return fail_memory(error);
}

/* Tiles' members are "t_N.elf", where N is physical. */
static bool read_member(struct poplar_exec *exec, struct ar_member member, struct error *error) {
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)min_u64(member.name.length, sizeof name - 1),
             member.name.text);
    if (strncmp(name, "t_", 2) != 0)
        return true;
    char *end;
    unsigned long physical = strtoul(name + 2, &end, 10);
    if (end == name + 2 || strcmp(end, ".elf") != 0 || physical >= SIM_MAX_TILES ||
        sim_logical_tile(physical) >= exec->tile_count)
        return fail_input(error, "it is for none of the executable's %u tiles", exec->tile_count);
    struct poplar_tile *tile = &exec->tiles[sim_logical_tile(physical)];
    if (tile->elf)
        return fail_input(error, "it is in the archive twice");
    tile->elf = (const uint8_t *)member.contents.text;
    tile->elf_size = member.contents.length;
    return read_tile(tile, error);
}

static bool read_archive(struct poplar_exec *exec, struct error *error) {
    struct ar_reader reader = {.file = {exec->archive.data, exec->archive.size}};
    struct ar_member member = {0};
    elf_version(EV_CURRENT);
    while (ar_next(&reader, &member, error)) {
        if (!read_member(exec, member, error)) {
            error_prefix(error, "%.*s: ", SPAN_ARGUMENTS(member.name));
            return false;
        }
    }
    for (uint32_t tile = 0; tile < exec->tile_count; tile++)
        if (!exec->tiles[tile].elf)
            return fail_input(error, "its archive lacks t_%u.elf, the image of tile %u",
                              sim_physical_tile(tile), tile);
    return error->status == IPUSIM_OK;
}

struct poplar_exec *poplar_exec_read(const char *name, const void *bytes, size_t size,
                                     struct error *error) {
    struct part parts[2] = {{.name = "archive", .limit = POPLAR_MAX_ARCHIVE_BYTES},
                            {.name = "metadata", .limit = CAPNP_MAX_BYTES}};
    const uint8_t *file = bytes;
    struct poplar_exec *exec = calloc(1, sizeof *exec);
    if ((exec || fail_memory(error)) && check_header(file, size, parts, error) &&
        unpack_part(file + HEADER_BYTES + parts[0].packed_size, &parts[1], &exec->metadata,
                    error) &&
        capnp_open(&exec->message, exec->metadata.data, exec->metadata.size, error) &&
        poplar_metadata_read(exec, error) &&
        unpack_part(file + HEADER_BYTES, &parts[0], &exec->archive, error) &&
        read_archive(exec, error))
        return exec;
    error_prefix(error, "%s: ", name);
    poplar_exec_free(exec);
    return NULL;
}

void poplar_exec_free(struct poplar_exec *exec) {
    if (!exec)
        return;
    for (size_t tile = 0; tile < SIM_MAX_TILES; tile++) {
        free(exec->tiles[tile].segments.items);
        free(exec->tiles[tile].symbols.items);
    }
    free(exec->streams.items);
    capnp_close(&exec->message);
    buffer_free(&exec->metadata);
    buffer_free(&exec->archive);
    free(exec);
}
