/* Which bits of a tile's memory depend on data that nobody initialised. */
#pragma once

#include "src/debug/watched.h"

/* The bits of a word that would differ had uninitialised memory held ones instead of zeros. */
struct taint {
    uint32_t bits;
    struct culprit source; /* first read the uninitialised bytes; no pc while nothing has */
    uint32_t address;      /* that it read */
};

struct shadow_word {
    struct taint taint;
    uint32_t store_pc; /* 0 unless an instruction of this tile put it there */
    unsigned store_context;
};

/* All of it starts uninitialised. Only pages that are partly so take up room. */
struct shadow_memory {
    struct shadow_page **pages;
    size_t page_count;
    bool out_of_memory;
};

bool shadow_memory_init(struct shadow_memory *memory, size_t page_count);
void shadow_memory_free(struct shadow_memory *memory);

/* Addresses are in the tile's memory, and rounded down to a word. */
struct shadow_word shadow_memory_read(const struct shadow_memory *memory, uint32_t address);
void shadow_memory_write(struct shadow_memory *memory, uint32_t address, struct shadow_word word);
/* Makes any range of bytes initialised. */
void shadow_memory_define(struct shadow_memory *memory, uint32_t address, uint32_t size);

/* The bits of the word at `word` that lie in the range of bytes. */
uint32_t bits_in_range(uint32_t word, uint32_t address, uint32_t size);
