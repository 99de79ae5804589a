/* The loops of branchy.S and stream.S, for QEMU. Each prints a result to check.
 * usage: riscv_loops branchy WORKERS COUNT | stream ELEMENTS PASSES */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In assembly, so that it executes what branchy.S does: the same instructions, and one more for
 * each sequence, since RISC-V has no brnzdec. */
static uint32_t collatz(int64_t start, int64_t count) {
    int64_t total = 0, value, scratch;
    __asm__("1: mv %[value], %[start]\n"
            "2: sltiu %[scratch], %[value], 2\n"
            "   bnez %[scratch], 4f\n"
            "   addiw %[total], %[total], 1\n"
            "   andi %[scratch], %[value], 1\n"
            "   bnez %[scratch], 3f\n"
            "   srliw %[value], %[value], 1\n"
            "   j 2b\n"
            "3: mulw %[value], %[value], %[three]\n"
            "   addiw %[value], %[value], 1\n"
            "   j 2b\n"
            "4: addiw %[start], %[start], 1\n"
            "   addi %[count], %[count], -1\n"
            "   bnez %[count], 1b\n"
            : [total] "+&r"(total), [value] "=&r"(value), [scratch] "=&r"(scratch),
              [start] "+&r"(start), [count] "+&r"(count)
            : [three] "r"(3));
    return (uint32_t)total;
}

static void branchy(int64_t workers, int64_t count) {
    uint64_t steps = 0;
    for (int64_t worker = 0; worker < workers; worker++)
        steps += collatz(1 + worker * count, count);
    printf("%llu\n", (unsigned long long)steps);
}

static void stream(long elements, long passes) {
    float *x = calloc(2 * elements, sizeof *x), *y = x + elements;
    for (long index = 0; index < elements; index++)
        x[index] = (float)(index + 1) / 7;
    for (long pass = 0; pass < passes; pass++)
        for (long index = 0; index < elements; index++)
            y[index] = 0.5F * y[index] + x[index];
    printf("%.9g\n", y[elements - 1]);
    free(x);
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    (strcmp(argv[1], "branchy") == 0 ? branchy : stream)(atol(argv[2]), atol(argv[3]));
    return 0;
}
