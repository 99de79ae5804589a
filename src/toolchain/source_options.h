/* Reading the options that the toolchain's public functions share. */
#pragma once

#include "ipusim/toolchain.h"
#include "sim/target.h"
#include "src/toolchain/link/linker.h"

/* Of a list that ends with null, or is null. */
size_t string_count(const char *const *strings);

bool source_options_read(const ipusim_source_options *given, struct sim_target *target,
                         struct assembler_options *options, uint32_t *flags, struct error *error);
