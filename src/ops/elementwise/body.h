/* One pass over a loop's values: picks their registers and writes their instructions. */
#pragma once

#include "src/ops/elementwise/loop.h"
#include "src/toolchain/builder/block.h"

/* The $m registers that the code around the body shares with it. */
enum {
    M_RESULT = 0,        /* where the next result goes */
    M_COUNT = 1,         /* elements left */
    M_PACKED = 2,        /* narrow results that do not fill a word yet */
    M_SPARE = 3,         /* holds nothing between instructions of different values */
    M_INDEX = 4,         /* of the next load, for operands without a pointer of their own */
    M_FIRST_POINTER = 5, /* to the next elements of the first few operands */
    POINTER_COUNT = 3
};

enum { NO_POINTER = -1 };

/* The $m register that steps through an operand, or NO_POINTER. */
int body_pointer(const struct loop *loop, unsigned operand);

struct body_plan {
    unsigned lanes;     /* elements computed at once */
    unsigned unroll;    /* times that this is done, so that the results fill a word */
    bool partial;       /* single elements, which need not fill a word */
    bool may_fill_word; /* but they are up to three halves */
};

/* `setup` loads what stays in registers, and `body` is the inside of the loop. */
void body_write(const struct loop *loop, struct body_plan plan, struct block *setup,
                struct block *body);
