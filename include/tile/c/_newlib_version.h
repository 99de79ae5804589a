/* Newlib reads this before it chooses what its headers declare. */
#ifndef _NEWLIB_VERSION_H__
#define _NEWLIB_VERSION_H__ 1

#define __NEWLIB__ 3

/* As on Linux, C++ sees names such as M_PI whatever the standard chosen. */
#if defined __cplusplus && !defined _DEFAULT_SOURCE
#define _DEFAULT_SOURCE 1
#endif

#endif
