/* The type half, which a tile computes with directly. */
#include <ipudef.h>
