/* From several sources to one file: the work of `ipusim cc`. */
#pragma once

#include "src/toolchain/assembler.h"

enum build_format { BUILD_OBJECT, BUILD_ARCHIVE, BUILD_PACKAGE, BUILD_ASSEMBLY };

struct build_request {
    const char *const *sources; /* ends with null */
    enum build_format format;
    struct assembler_options options;
    const char *variants; /* as ipusim_source_options has them, or null */
};

bool build_file(const struct build_request *request, struct buffer *contents, struct error *error);
