/* The forms in which a vertex refers to a vector, bit for bit as in Graphcore's SDK. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum vector_layout {
    LAYOUT_ONE_PTR,       /* a 32-bit address */
    LAYOUT_SPAN,          /* that, then a 32-bit count of elements */
    LAYOUT_SHORT_SPAN,    /* the count in bits 31:20 of the address */
    LAYOUT_SCALED_PTR32,  /* 16 bits: the distance from the start of memory, divided by 4 */
    LAYOUT_SCALED_PTR64,  /* 16 bits: the address divided by 8 */
    LAYOUT_SCALED_PTR128, /* 16 bits: the address divided by 16 */
    /* A VectorList holds a base address, a count of rows and the address of their table. Each entry
     * of the table holds a row's distance from the base, and above that its count. */
    LAYOUT_DELTANELEMENTS,
    LAYOUT_DELTAN,
    LAYOUT_DELTANELEMENTS_ROW,
    LAYOUT_DELTAN_ROW,
    LAYOUT_COUNT
};

struct layout_traits {
    const char *name; /* as C++ writes it */
    uint8_t bytes, alignment;
    uint8_t target_alignment; /* the least that it can express */
};

const struct layout_traits *layout_traits(enum vector_layout layout);

static inline bool layout_is_list(enum vector_layout layout) {
    return layout == LAYOUT_DELTANELEMENTS || layout == LAYOUT_DELTAN;
}

/* All zeros is a plain address. */
struct reference_form {
    uint8_t layout;         /* enum vector_layout */
    uint8_t alignment_bits; /* of a list's rows */
};

uint32_t reference_most_elements(struct reference_form form);
/* The address from which the form counts, and the first that it cannot express. */
uint32_t reference_origin(struct reference_form form);
uint64_t reference_reach(struct reference_form form);

/* Writes a reference to `count` elements at the origin. */
void reference_start(struct reference_form form, uint32_t count, void *bytes);
/* Moves it on by a distance that has the target's alignment. Addresses are settled in stages. */
void reference_advance(struct reference_form form, uint32_t distance, void *bytes);
