/* The table of front ends: loading a program of any kind. */
#pragma once

#include "src/frontends/front_end.h"

/* Reads a whole file, within the limit of the front end that recognises its start. */
bool program_read(const char *path, struct buffer *contents, struct error *error);

/* ipusim_executable_load as part of a larger piece of work, whose ledger gains what it reads. */
ipusim_status executable_load(const char *path, const ipusim_load_options *options,
                              struct ledger *files, ipusim_executable **executable,
                              ipusim_error **error);

/* ipusim_executable_load for a file that is already in memory. `options` may be null. */
bool executable_load_bytes(const char *path, const struct buffer *contents,
                           const ipusim_load_options *options, ipusim_executable **executable,
                           struct error *error);
