/* Newlib's own file lists the processors that it knows, and the tile is not among them. */
#define __IEEE_LITTLE_ENDIAN
#ifndef __OBSOLETE_MATH
/* Its older float functions are the ones that use no double arithmetic. */
#define __OBSOLETE_MATH 1
#endif
