/* What `ipusim inspect` says of a file, as the JSON document of docs/sdk.md. The text is made from
 * that document. Functions that give no error fail only when memory runs out. */
#pragma once

#include <jansson.h>

#include "src/executable/executable.h"
#include "src/frontends/poplar/poplar_exec.h"
#include "src/toolchain/gp/gp.h"

/* A JSON string; bytes that are no UTF-8, and control characters, become question marks. */
json_t *description_string(const char *text);

bool describe_objects(json_t *document, const struct object_list *objects);
bool describe_classes(json_t *document, const struct vertex_classes *classes);
/* `tile` is the one whose symbols are listed, and must have a program. */
bool describe_poplar_exec(json_t *document, const struct poplar_exec *exec, uint32_t tile);
bool describe_executable(json_t *document, const ipusim_executable *executable, uint32_t tile);

void description_print(const json_t *document, struct buffer *text);
