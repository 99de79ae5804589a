/* Loops that become rpt, brnzdec or vectors, at every small length and alignment, with arrays that
 * overlap, and with more passes than one rpt can make. */
#include "report.h"

enum { SIZE = 48 };
static _Alignas(8) float reals[3][SIZE];
static _Alignas(8) half halves[2][SIZE];
static int32_t words[SIZE];
static uint8_t bytes[70001];

APART float dot(const float *a, const float *b, int n) {
    float sum = 0.1F;
    for (int at = 0; at < n; at++)
        sum += a[at] * b[at];
    return sum;
}

APART void apart(float *restrict y, const float *restrict x, float a, uint16_t n) {
    for (int at = 0; at < n; at++)
        y[at] = a * x[at] + y[at];
}

APART void overlapping(float *y, const float *x, int n) {
    for (int at = 0; at < n; at++)
        y[at] = x[at] * 0.5F + 1;
}

APART void recurrence(float *x, int n) {
    for (int at = 1; at < n; at++)
        x[at + 1] = x[at - 1] * 0.25F - x[at];
}

APART void stencil(float *restrict y, const float *x, int n, int stride) {
    for (int at = n - 1; at > 0; at--)
        y[at * stride] = x[at - 1] + x[at + 1] - x[at] * 2;
}

APART void narrow(half *y, const half *x, const float *z, unsigned n) {
    for (unsigned at = 0; at < n; at++)
        y[at] = (half)(x[at] > 0 ? x[at] : -x[at]);
    for (unsigned at = 0; at < n; at++)
        y[at] = (half)z[at];
}

APART int search(const int32_t *values, int n, int limit) {
    int count = 0;
    for (int at = 0; at < n; at++) {
        if (values[at] == limit)
            return -at;
        if (values[at] & 1)
            words[count++] ^= at;
    }
    return count;
}

APART uint32_t hash(const uint8_t *data, const uint8_t *end) {
    uint32_t sum = 0;
    while (data != end)
        sum = sum * 31 + *data++;
    return sum;
}

APART uint32_t spin(uint32_t n) {
    uint32_t value = 1;
    do
        value = value * 5 + 1;
    while (--n);
    return value;
}

/* Leaves no register free for the count of each rpt. */
APART uint32_t crowded(uint32_t a, uint32_t b, uint32_t c, int n) {
    uint32_t d = a + 1, e = b + 2, f = c + 3;
    for (int at = 0; at < n; at++) {
        a += b;
        b ^= c;
        c += d;
        d ^= e;
        e += f;
        f ^= a;
    }
    return a + b + c + d + e + f;
}

static void fill(void) {
    for (int at = 0; at < SIZE; at++) {
        for (int row = 0; row < 3; row++)
            reals[row][at] = draw_real() / 3;
        halves[0][at] = (half)draw_real();
        words[at] = (int32_t)(draw() % 40);
    }
}

int main(void) {
    for (int n = 0; n < 20; n++)
        for (int shift = 0; shift < 3; shift++) {
            fill();
            NOTE(dot(reals[0] + shift, reals[1], n));
            apart(reals[2] + shift, reals[0] + shift / 2, 0.75F, (uint16_t)n);
            overlapping(reals[1] + shift, reals[1] + n % 3, n);
            recurrence(reals[0] + shift, n);
            stencil(reals[2], reals[1] + shift, n, shift);
            narrow(halves[1] + 2 * shift, halves[0] + n % 2, reals[0], (unsigned)n);
            NOTE(search(words + shift, n, 7));
            absorb(reals, sizeof reals);
            absorb(halves, sizeof halves);
            absorb(words, sizeof words);
        }
    report("short");

    for (int at = 0; at < COUNT(bytes); at++)
        bytes[at] = (uint8_t)(at * 7);
    for (volatile uint32_t n = 65534; n < 65538; n++) {
        NOTE(hash(bytes + 1, bytes + 1 + n));
        NOTE(spin(n));
        NOTE(crowded(n, n * 3, n * 7, (int)n));
    }
    report("long");
    return 0;
}
