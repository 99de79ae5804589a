/* An image's DWARF, opened with libdw: which functions and blocks an address lies in. One thread at
 * a time may use a reader and the entries that it gives. */
#pragma once

#include <elfutils/libdw.h>

#include "src/toolchain/image.h"

enum { DWARF_MAX_SCOPES = 64 };

/* Starts as {0}. `dwarf` is null if the image has none that can be read, and then nothing is found.
 */
struct dwarf_reader {
    struct buffer file;
    Elf *elf;
    Dwarf *dwarf;
};

/* The unit first, then the function, and the inlined functions and blocks within it. */
struct dwarf_scopes {
    Dwarf_Die items[DWARF_MAX_SCOPES];
    unsigned count;
};

void dwarf_reader_open(struct dwarf_reader *reader, const struct image *image);
void dwarf_reader_close(struct dwarf_reader *reader);

/* libdw ends the process when some allocations fail. This abandons the work instead, and gives
 * false. After that the DWARF may only be closed. */
bool dwarf_guarded(Dwarf *dwarf, void (*work)(void *user), void *user);

/* Finds no scopes outside every function. */
void dwarf_scopes_at(const struct dwarf_reader *reader, uint32_t address,
                     struct dwarf_scopes *scopes);
/* The place of the innermost function, inlined or not, among the first `count` scopes; or 0. */
unsigned dwarf_innermost_function(struct dwarf_scopes *scopes, unsigned count);

/* Visits each linked function and each inlined copy of one, with its first address. */
typedef void dwarf_function_visitor(void *user, Dwarf_Die *function, uint32_t entry);
void dwarf_visit_functions(const struct dwarf_reader *reader, dwarf_function_visitor *visit,
                           void *user);
/* Where an inlined copy was called. False for any other entry. */
bool dwarf_call_site(Dwarf_Die *inlined, const char **file, uint32_t *line);

/* An attribute of the entry, or of the one that it is an instance of. */
uint64_t dwarf_number(Dwarf_Die *entry, unsigned attribute, uint64_t otherwise);
