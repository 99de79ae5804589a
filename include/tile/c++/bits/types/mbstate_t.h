/* Where libc++ looks for this type when it has no wide characters. */
#ifndef _MBSTATE_T
#define _MBSTATE_T

#include <sys/_types.h>

typedef _mbstate_t mbstate_t;

#endif
