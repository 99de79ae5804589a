/* A host may have closed its standard input, output or error. A file that took such a number would
 * receive whatever the host prints, so the library keeps its descriptors above them. */
#pragma once

#include <stdio.h>

/* Takes over a new descriptor, and gives one for the same file that is above the standard three.
 * Gives -1, with errno, on failure, and for -1. */
int descriptor_raise(int descriptor);

/* The same for a stream that is still unused, and was opened with `mode`. Null stays null. */
FILE *stream_raise(FILE *stream, const char *mode);
