/* What the parts of the disassembler share. */
#pragma once

#include "src/toolchain/disassembler.h"
#include "src/toolchain/source_files.h"

/* A name for a place: one of the object's symbols, or one made up for a relocation's target. */
struct label {
    int32_t section;
    uint32_t offset;
    int32_t symbol; /* -1 if made up */
};

struct listing {
    const struct object *object;
    const struct image *image; /* if the object stands for one; its sections are in step */
    bool with_source;
    struct buffer *text;
    struct source_files sources;
    char **names; /* of the symbols: unique, and quoted where they must be */
    ARRAY(struct label) labels;
    size_t next_label;

    /* The assembler's modes after the text so far. */
    enum isa_context context;
    bool prefers_unsigned;

    /* The section being printed. */
    const struct object_section *section;
    uint32_t address, offset;
    struct object_relocation *relocations; /* by rising offset */
    size_t next_relocation, next_line;
};

/* Appends the relocation's symbol and addend, and its modifier if `with_modifier`. */
void listing_target(const struct listing *listing, const struct object_relocation *relocation,
                    bool with_modifier, struct buffer *text);

/* Each prints one line for what is at listing->offset, within `room` bytes, and moves on. */
void listing_code(struct listing *listing, uint32_t room);
void listing_data(struct listing *listing, uint32_t room);
