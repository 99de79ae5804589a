/* Constants of the Mk2 tile, under the name by which sources written for Poplar include them. */
#include "arch/gc_tile_defines.h"

#define TMEM_BASE_ADDR TMEM_REGION0_BASE_ADDR
/* The width of each of the strides that share a register in the pace instructions. */
#define NUM_STRIDE_BITS 10
