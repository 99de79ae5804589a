/* Newlib's header would make log2 a quotient of logarithms, which is not exact for powers of 2. */
#include_next <math.h>

#undef log2
