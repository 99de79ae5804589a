/* What every Check suite uses. A suite's file defines add_tests; main.c runs them. */
#pragma once

#include <check.h>
#undef fail /* Check's deprecated macro has the name of the library's */
#include <stdbool.h>
#include <stdint.h>

void add_tests(TCase *tests);

/* The path of a file of public test data. If it is absent, reports a skip and gives null. */
const char *test_data_path(const char *relative);

/* Seeded random numbers (SplitMix64). */
static inline uint64_t test_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}
