/* The library's side of the tile compiler, which is a program of its own (src/cc). */
#pragma once

#include "src/toolchain/assembler.h"

/* Whether the name is that of C, C++ or LLVM IR. */
bool compiler_takes(const char *path);

/* With null `text` these read the file. Otherwise `path` only names the text. The options'
 * warnings gain the compiler's. */
bool compile_to_assembly(const char *path, const struct buffer *text,
                         const struct assembler_options *options, struct buffer *assembly,
                         struct error *error);
bool compile_to_object(const char *path, const struct buffer *text,
                       const struct assembler_options *options, struct object **object,
                       struct error *error);

/* The path of something in the compiler's folder, such as "ipusim-cc". The caller frees it. Null
 * if it is not there (home.c). */
char *compiler_home_path(const char *name);
