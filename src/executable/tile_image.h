/* All that one tile of an executable starts with, as a single image. */
#pragma once

#include "src/executable/executable.h"

/* The shared image with the tile's own bytes and symbols over it. False when memory runs out. */
bool tile_image(const ipusim_executable *executable, const struct tile_program *program,
                struct image *image);
