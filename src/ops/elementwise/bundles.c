#include "src/ops/elementwise/bundles.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_REPEAT_BUNDLES = 256 };

void bundles_add(struct bundles *bundles, enum pipe pipe, register_set reads, register_set writes,
                 const char *format, ...) {
    size_t at = bundles->next[pipe];
    for (unsigned i = 0; i < COUNT_OF(bundles->readable); i++) {
        if (reads >> i & 1)
            at = max_u64(at, bundles->readable[i]);
        if (writes >> i & 1)
            at = max_u64(at, bundles->writable[i]);
    }
    if (bundles->failed || (at == bundles->list.count && !ARRAY_PUSH(bundles->list))) {
        bundles->failed = true;
        return;
    }
    /* Both halves of a bundle read before either writes. */
    for (unsigned i = 0; i < COUNT_OF(bundles->readable); i++) {
        if (reads >> i & 1)
            bundles->writable[i] = max_u64(bundles->writable[i], at);
        if (writes >> i & 1)
            bundles->readable[i] = bundles->writable[i] = at + 1;
    }
    bundles->next[pipe] = at + 1;
    va_list arguments;
    va_start(arguments, format);
    struct bundle *bundle = &bundles->list.items[at];
    vsnprintf(bundle->halves[pipe], sizeof bundle->halves[pipe], format, arguments);
    va_end(arguments);
}

static void write_all(const struct bundles *bundles, bool padded, struct buffer *text) {
    text->failed |= bundles->failed;
    for (size_t i = 0; i < bundles->list.count; i++) {
        const char *first = bundles->list.items[i].halves[PIPE_MAIN];
        const char *second = bundles->list.items[i].halves[PIPE_AUX];
        if (padded || (*first && *second))
            buffer_printf(text, "{ %s; %s }\n", *first ? first : "nop", *second ? second : "fnop");
        else
            buffer_printf(text, "%s%s\n", first, second);
    }
}

void bundles_write(const struct bundles *bundles, struct buffer *text) {
    write_all(bundles, false, text);
}

void bundles_write_loop(const struct bundles *bundles, int counter, struct buffer *text) {
    if (bundles->list.count <= MAX_REPEAT_BUNDLES) {
        buffer_printf(text, ".p2align 3\n{ rpt $m%d, %zu; fnop }\n", counter,
                      bundles->list.count - 1);
        write_all(bundles, true, text);
    } else {
        buffer_puts(text, "bri 2f\n.p2align 3\n1:\n");
        write_all(bundles, false, text);
        buffer_printf(text, "2: brnzdec $m%d, 1b\n", counter);
    }
}

void bundles_free(struct bundles *bundles) {
    free(bundles->list.items);
    *bundles = (struct bundles){0};
}
