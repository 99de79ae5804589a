/* The file of a compiled graph (.ipuexe). */
#pragma once

#include "src/executable/executable.h"

bool manifest_save(const ipusim_executable *executable, struct buffer *bytes, struct error *error);
bool manifest_recognises(const void *bytes, size_t size);
/* `name` is for messages. The caller releases the executable, also after a failure. */
bool manifest_load(const char *name, const void *bytes, size_t size, ipusim_executable **executable,
                   struct error *error);
