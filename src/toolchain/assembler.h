/* Turns Colossus assembly into objects. */
#pragma once

#include "sim/target.h"
#include "src/toolchain/object.h"

struct named_value {
    const char *name;
    int64_t value;
};

/* May be all zeros, or null. */
struct assembler_options {
    enum isa_arch arch; /* 0 stands for ISA_IPU2 */
    unsigned workers;   /* __IPU_WORKERS__; 0 stands for the real chip's */
    const char *const *include_folders;
    size_t include_folder_count;
    /* NAME or NAME=VALUE. Macros for the preprocessor; where it does not run, `.set` symbols. */
    const char *const *defines;
    size_t define_count;
    const struct named_value *symbols; /* as if `.set` before the first line */
    size_t symbol_count;
    struct buffer *warnings;           /* gains their text; may be null */
    const char *const *compiler_flags; /* for sources in C, C++ or LLVM IR */
    size_t compiler_flag_count;
    bool
        is_compiled; /* the text is the compiler's, so its own line numbers mean nothing to users */
};

static inline unsigned options_workers(const struct assembler_options *options) {
    return options && options->workers ? options->workers : SIM_REAL_WORKERS;
}

/* Runs no other program and reads no file. `name` stands for the file in messages and lines. */
bool assemble_text(const char *name, const char *text, size_t size,
                   const struct assembler_options *options, struct object **object,
                   struct error *error);

/* Every file but one whose name ends in ".s" goes through the C preprocessor first. */
bool assemble_file(const char *path, const struct assembler_options *options,
                   struct object **object, struct error *error);

/* The value of one expression over the options' symbols. `name` stands for it in messages. */
bool evaluate_constant(const char *name, const char *text, size_t size,
                       const struct assembler_options *options, int64_t *value,
                       struct error *error);

/* Appends the objects that a file holds, or assembles or compiles to, whatever its kind; then the
 * libraries that they need (load.c). */
bool load_objects(const char *path, const struct assembler_options *options,
                  struct object_list *objects, struct error *error);
/* The same without the libraries. */
bool load_own_objects(const char *path, const struct assembler_options *options,
                      struct object_list *objects, struct error *error);
/* As load_objects, for a source that is given as text. The name's ending tells its language, and
 * assembly is not preprocessed. */
bool load_text(const char *name, const struct buffer *text, const struct assembler_options *options,
               struct object_list *objects, struct error *error);
