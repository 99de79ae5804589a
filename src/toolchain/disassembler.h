/* Prints objects and images as assembly that assembles to the same bytes and relocations. */
#pragma once

#include "src/toolchain/image.h"

/* `with_source` shows each source line, where its file can be read, above its instructions. */
bool disassemble_object(const struct object *object, bool with_source, struct buffer *text,
                        struct error *error);
bool disassemble_image(const struct image *image, const char *name, bool with_source,
                       struct buffer *text, struct error *error);
