/* What the machine needs from the host's system and processor. */
#pragma once

#include <fenv.h>

#include "sim/chip.h"

/* Zeroed memory that costs nothing until it is touched; null on failure. */
void *platform_map(size_t size);
/* For mapped memory that will all be used. */
void platform_prefer_huge_pages(void *memory, size_t size);
void platform_unmap(void *memory, size_t size);

/* Switches mapped memory between writable and executable. False if the system refuses. */
bool platform_make_executable(void *memory, size_t size, bool executable);

#ifdef __x86_64__
typedef unsigned platform_float_mode;
#else
typedef fenv_t platform_float_mode;
#endif

/* Rounds to nearest, with no traps, whatever the caller had set. On x86-64, denormal inputs count
 * as zero, as translated code expects. */
platform_float_mode platform_enter_float_mode(void);
void platform_leave_float_mode(platform_float_mode previous);
