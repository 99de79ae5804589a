/* The assembler and the disassembler (docs/assembler.md). */
#ifndef IPUSIM_TOOLCHAIN_H
#define IPUSIM_TOOLCHAIN_H

#include "ipusim/run.h"
#include "ipusim/target.h"

enum { IPUSIM_SHOW_SOURCE = 1 /* a listing shows each source line above its instructions */ };

/* Each list of strings ends with null, and may itself be null. */
typedef struct ipusim_source_options {
    uint32_t size;
    uint32_t flags;                     /* IPUSIM_SHOW_* */
    const ipusim_target *target;        /* null is gc200 */
    const char *const *defines;         /* "NAME" or "NAME=VALUE" */
    const char *const *include_folders; /* for the preprocessor and .include */
} ipusim_source_options;

/* Assembles a file into an ELF object. `warnings` may be null; its text is mostly empty. */
IPUSIM_API ipusim_status ipusim_assemble(const char *source, const char *output,
                                         const ipusim_source_options *options,
                                         ipusim_text **warnings, ipusim_error **error);

/* Lists an object, an ELF executable, a codelet package or what a source assembles to, as text
 * that assembles to the same bytes. */
IPUSIM_API ipusim_status ipusim_disassemble(const char *path, const ipusim_source_options *options,
                                            ipusim_text **listing, ipusim_error **error);

/* Lists what one tile of a program starts with, exchange rows and control code included. Tile -1
 * is the first that has a program. `flags` are IPUSIM_SHOW_*. */
IPUSIM_API ipusim_status ipusim_disassemble_tile(const ipusim_executable *executable, int64_t tile,
                                                 uint32_t flags, ipusim_text **listing,
                                                 ipusim_error **error);

#endif
