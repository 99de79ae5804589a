/* Numbers for people to read, the same in every locale. */
#pragma once

#include "src/support/npy.h"

struct figure {
    char text[48];
};

/* "80,311,296" */
struct figure figure_count(uint64_t count);
/* Four digits and an SI prefix: "1.325 GHz", "41.77 us". */
struct figure figure_si(double value, const char *unit);
/* "12.5%" */
struct figure figure_share(uint64_t part, uint64_t whole);
/* One element, with as many digits as it takes to tell it from its neighbours. */
struct figure figure_element(ipusim_type dtype, const void *element);
/* The reverse. An integer may be given signed or unsigned, and in hexadecimal. */
bool element_parse(ipusim_type dtype, const char *text, uint64_t *bits);
