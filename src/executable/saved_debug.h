/* The part of a saved executable that serves only the debugger, the checker and messages. */
#pragma once

#include "src/executable/archive.h"

/* Once the images and the tiles are there. */
void archive_debug_information(struct archive *archive);
