/* These programs run on a tile and on the host, and must print the same on both. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __IPU__
typedef __fp16 half;
#else
typedef _Float16 half;
#endif

#define APART __attribute__((noinline)) static
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static uint32_t digest = 1, seed = 1;

APART void absorb(const void *data, int size) {
    for (int at = 0; at < size; at++)
        digest = (digest ^ ((const uint8_t *)data)[at]) * 16777619U;
}

#define NOTE(value)                                                                                \
    do {                                                                                           \
        __typeof__(value) noted = (value);                                                         \
        absorb((const void *)&noted, sizeof noted);                                                \
    } while (0)

APART void report(const char *name) {
    printf("%s %08x\n", name, (unsigned)digest);
    digest = 1;
}

APART uint32_t draw(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    return seed ^= seed << 5;
}

/* A multiple of 1/8 below 8 in size, which a half holds exactly. */
static inline float draw_real(void) { return (float)((int)(draw() % 127) - 63) / 8; }
