/* Every integer operation and comparison, at each width, on edge values and with constants. */
#include "report.h"

static volatile const uint64_t edges[] = {0,
                                          1,
                                          7,
                                          127,
                                          128,
                                          255,
                                          4096,
                                          32767,
                                          32768,
                                          65535,
                                          65536,
                                          0x7fffffff,
                                          0x80000000,
                                          0xfff00000,
                                          0xffffffff,
                                          0x100000000,
                                          0x123456789abcdef,
                                          0x8000000000000000,
                                          -32769,
                                          -32768,
                                          -2,
                                          -1};

#define WITH_CONSTANT(type, c)                                                                     \
    NOTE((type)((uint64_t)a + (c)));                                                               \
    NOTE((type)((c) - (uint64_t)a));                                                               \
    NOTE((type)((uint64_t)a * (c)));                                                               \
    NOTE((type)((a & (c)) + 0U));                                                                  \
    NOTE((type)(a | (c)));                                                                         \
    NOTE((type)(a / (type)(c)));                                                                   \
    NOTE((type)(a % (type)(c)));                                                                   \
    NOTE(a > (type)(c) ? a : (type)(c));                                                           \
    NOTE((a == (type)(c)) + 2 * (a < (type)(c)) + 4 * (a <= (type)(c)));                           \
    if (a > (type)(c))                                                                             \
        NOTE(1);                                                                                   \
    if (a != (type)(c))                                                                            \
    NOTE(2)

#define TEST(type)                                                                                 \
    APART void pair_##type(type a, type b) {                                                       \
        int shift = b & (8 * sizeof a - 1);                                                        \
        NOTE((type)((uint64_t)a + b));                                                             \
        NOTE((type)((uint64_t)a - b));                                                             \
        NOTE((type)((uint64_t)a * b));                                                             \
        NOTE((type)((a & ~b) | ~(a ^ b)));                                                         \
        NOTE((type)((uint64_t)a << shift));                                                        \
        NOTE((type)(a >> shift));                                                                  \
        NOTE((a < b) + 2 * (a <= b) + 4 * (a != b));                                               \
        NOTE(a >= b ? a : (type)~b);                                                               \
        if (b && b != (type)-1)                                                                    \
            NOTE((type)(a / b ^ a % b));                                                           \
        type result;                                                                               \
        NOTE(__builtin_add_overflow(a, b, &result) + 2 * __builtin_mul_overflow(a, b, &result));   \
    }                                                                                              \
    APART void single_##type(type a) {                                                             \
        WITH_CONSTANT(type, 7);                                                                    \
        WITH_CONSTANT(type, -9);                                                                   \
        WITH_CONSTANT(type, 65533);                                                                \
        WITH_CONSTANT(type, 0x7ff00005);                                                           \
    }                                                                                              \
    static void test_##type(void) {                                                                \
        for (int first = 0; first < COUNT(edges); first++) {                                       \
            single_##type((type)edges[first]);                                                     \
            for (int second = 0; second < COUNT(edges); second++)                                  \
                pair_##type((type)edges[first], (type)edges[second]);                              \
        }                                                                                          \
        report(#type);                                                                             \
    }

TEST(int8_t)
TEST(uint16_t)
TEST(int32_t)
TEST(uint32_t)
TEST(int64_t)
TEST(uint64_t)

APART void bits(uint64_t wide) {
    uint32_t word = (uint32_t)wide;
    NOTE(__builtin_popcount(word) + __builtin_popcountll(wide));
    NOTE(word ? __builtin_clz(word) + 64 * __builtin_ctz(word) : 0);
    NOTE(wide ? __builtin_clzll(wide) + 64 * __builtin_ctzll(wide) : 0);
    NOTE(__builtin_bswap16((uint16_t)word) + __builtin_bswap32(word) + __builtin_bswap64(wide));
    NOTE(word << 5 | word >> 27);
    NOTE((int32_t)word < 0 ? -word : word);
}

int main(void) {
    test_int8_t();
    test_uint16_t();
    test_int32_t();
    test_uint32_t();
    test_int64_t();
    test_uint64_t();
    for (int at = 0; at < COUNT(edges); at++)
        bits(edges[at]);
    report("bits");
    return 0;
}
