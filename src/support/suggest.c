#include "src/support/suggest.h"

#include <stdio.h>
#include <string.h>

#include "ipusim/base.h"
#include "sim/array.h"

enum { LONGEST = 64 };

static int fold_case(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

/* Edits between two words, where swapping neighbours is one edit and case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    unsigned char cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t best = i + j;
            if (i && j) {
                best = cost[i - 1][j - 1] + (fold_case(a[i - 1]) != fold_case(b[j - 1]));
                best = min_u64(best, min_u64(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = min_u64(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate) {
    size_t length = strlen(suggestion->word);
    size_t candidate_length = strlen(candidate);
    if (length > LONGEST || candidate_length > LONGEST)
        return;
    size_t distance = edit_distance(suggestion->word, length, candidate, candidate_length);
    if (distance <= 1 + length / 4 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *suggestion_hint(struct suggestion *suggestion) {
    if (!suggestion->best)
        return "";
    snprintf(suggestion->hint, sizeof suggestion->hint, "; did you mean '%s'?", suggestion->best);
    return suggestion->hint;
}
