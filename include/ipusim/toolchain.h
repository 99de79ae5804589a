/* The assembler and the disassembler (docs/assembler.md), and the compiler (docs/compiler.md). */
#ifndef IPUSIM_TOOLCHAIN_H
#define IPUSIM_TOOLCHAIN_H

#include "ipusim/graph.h"
#include "ipusim/run.h"
#include "ipusim/target.h"

enum {
    IPUSIM_SHOW_SOURCE = 1, /* a listing shows each source line above its instructions */
    /* With at most one of these, ipusim_compile writes something other than an ELF object. */
    IPUSIM_WRITE_ASSEMBLY = 2,
    IPUSIM_WRITE_PACKAGE = 4, /* a .gp file */
    IPUSIM_WRITE_ARCHIVE = 8  /* a library, in the format of ar */
};

/* Each list of strings ends with null, and may itself be null. */
typedef struct ipusim_source_options {
    uint32_t size;
    uint32_t flags;                     /* IPUSIM_SHOW_* and IPUSIM_WRITE_* */
    const ipusim_target *target;        /* null is gc200 */
    const char *const *defines;         /* "NAME" or "NAME=VALUE" */
    const char *const *include_folders; /* for the preprocessor and .include */
    const char *const *compiler_flags;  /* as Clang takes them, one word each: "-O3", "-Wall" */
    /* For ipusim_compile, in place of the target: "ipu2,ipu21", or popc's JSON list. May be null.
     */
    const char *variants;
} ipusim_source_options;

/* Assembles a file into an ELF object. `warnings` may be null; its text is mostly empty. */
IPUSIM_API ipusim_status ipusim_assemble(const char *source, const char *output,
                                         const ipusim_source_options *options,
                                         ipusim_text **warnings, ipusim_error **error);

/* Compiles C, C++ and LLVM IR, and joins the results with any assembly, objects and .gp files among
 * the sources into one file. The list ends with null. `warnings` may be null. */
IPUSIM_API ipusim_status ipusim_compile(const char *const *sources, const char *output,
                                        const ipusim_source_options *options,
                                        ipusim_text **warnings, ipusim_error **error);

/* As ipusim_graph_add_codelets, with options; their target gives way to the graph's. If `text` is
 * not null, its `size` bytes are the source, and the ending of `name` only tells the language. */
IPUSIM_API ipusim_status ipusim_graph_add_codelets_with(ipusim_graph *graph, const char *name,
                                                        const char *text, uint64_t size,
                                                        const ipusim_source_options *options,
                                                        ipusim_text **warnings,
                                                        ipusim_error **error);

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
