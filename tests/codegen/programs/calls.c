/* The calling convention, frames of every kind, and indirect branches. */
#include <stdarg.h>

#include "report.h"

typedef float float2 __attribute__((vector_size(8)));

struct record {
    int8_t tag;
    int16_t count;
    float weight;
    int32_t items[5];
};

APART float2 many(int a, float b, int64_t c, half d, float2 e, int8_t f, double g, float2 h,
                  float i, uint16_t j, half k, float2 l) {
    NOTE(a + c + f + j);
    NOTE(g);
    return e * b + h * (float)d + l * i + (float)k;
}

APART struct record change(struct record record, int by) {
    record.items[by] += record.tag;
    record.count++;
    return record;
}

APART void variadic(const char *kinds, ...) {
    va_list list, again;
    va_start(list, kinds);
    va_copy(again, list);
    for (; *kinds; kinds++) {
        if (*kinds == 'i')
            NOTE(va_arg(list, int));
        if (*kinds == 'l')
            NOTE(va_arg(list, int64_t));
        if (*kinds == 'd')
            NOTE(va_arg(list, double));
        if (*kinds == 'r')
            NOTE(va_arg(list, struct record).items[3]);
    }
    NOTE(va_arg(again, int));
    va_end(again);
    va_end(list);
}

APART int variable_frame(int length, int b, int c, int d, int on_stack) {
    _Alignas(64) volatile int aligned[3] = {b, c, d};
    NOTE((int)((uintptr_t)aligned % 64));
    for (int pass = 1; pass < 3; pass++) {
        int values[length * pass];
        for (int at = 0; at < length * pass; at++)
            values[at] = at * on_stack;
        variadic("ii", values[length - 1], aligned[pass]);
    }
    return aligned[0] + on_stack;
}

APART int large_frame(int at, int b, int c, int d, int8_t on_stack) {
    volatile uint8_t bytes[40000];
    volatile float reals[3] = {1, 2, 3};
    bytes[39999] = (uint8_t)b;
    bytes[at] = (uint8_t)c;
    NOTE(reals[d]);
    return bytes[39999] + bytes[at] + on_stack;
}

APART int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
APART int twice(int n) { return 2 * n; }
APART int forward(int (*function)(int), int n) { return function(n + 1); }

APART int table(int n) {
    switch (n) {
    case 0: return fibonacci(5);
    case 1: n += (int)draw(); __attribute__((fallthrough));
    case 2: return n * 3;
    case 3: return twice(n);
    case 5: return (int)draw();
    case 6: return -n;
    default: return 99;
    }
}

APART int labels(int n) {
    static void *const places[] = {&&halve, &&triple};
    int steps = 0;
halve:
    n /= 2;
    if (n <= 1)
        return steps;
    steps++;
    goto *places[n & 1];
triple:
    n = 3 * n + 1;
    goto *places[n & 1];
}

int main(void) {
    /* C leaves the order of a call's arguments open, so each call draws once. */
    int n = (int)(draw() % 1000);
    float x = draw_real();
    float2 pair = {x + 1, draw_real()};
    NOTE(many(n, x, (int64_t)n << 30, (half)(x + 2), pair, (int8_t)-n, x / 3, -pair, x * 2,
              (uint16_t)-n, (half)-x, pair + 1));
    report("arguments");

    struct record record = {-3, 7, 1.5F, {1, 2, 3, 4, 5}};
    struct record changed = change(record, (int)(draw() % 5));
    absorb(record.items, sizeof record.items);
    absorb(changed.items, sizeof changed.items);
    NOTE(changed.count + record.count);
    variadic("idlrid", 1, 2.5, INT64_C(3) << 40, changed, (int8_t)-5, (double)draw_real());
    report("structures");

    NOTE(variable_frame(n % 9 + 1, 2, 3, 4, n));
    NOTE(large_frame(n * 30, n, 3, n % 3, (int8_t)-n));
    report("frames");

    for (n = 0; n < 8; n++) {
        NOTE(forward(n & 1 ? fibonacci : twice, n));
        NOTE(table(n));
    }
    NOTE(labels(54));
    report("branches");
    return 0;
}
