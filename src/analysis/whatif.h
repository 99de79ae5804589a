/* Estimates from a trace how long the run would be if some of its parts took a different time. */
#pragma once

#include "ipusim/trace.h"
#include "src/trace/reader.h"

/* Reads the rest of an open trace. Failures go to the reader's error. */
bool trace_whatif(struct trace_reader *reader, const ipusim_whatif_options *options,
                  struct buffer *out);
