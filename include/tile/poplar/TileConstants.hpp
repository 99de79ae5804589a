/* Constants of the Mk2 tile, under the name by which sources written for Poplar include them. */
#include "arch/gc_tile_defines.h"
