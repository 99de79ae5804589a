/* Finds the known name that a mistyped one is nearest to. */
#pragma once

#include <stddef.h>

/* Starts as {.word = ...}; offer each candidate, then read `best` or the hint. */
struct suggestion {
    const char *word;
    const char *best;
    size_t distance;
    char hint[128];
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

/* "; did you mean 'best'?", or "" when nothing is near. */
const char *suggestion_hint(struct suggestion *suggestion);
