/* Arithmetic, comparisons and conversions of half, float and double. */
#include "report.h"

static volatile const float samples[] = {0.0F, -0.0F, 1, -1.5F, 2.5F, 0.3125F, 100.75F, -120};
static volatile const float specials[] = {0.0F, -0.0F, 1, -2, __builtin_inff(), __builtin_nanf("")};

#define TEST(type)                                                                                 \
    APART void arithmetic_##type(type a, type b) {                                                 \
        NOTE((type)(a + b));                                                                       \
        NOTE((type)(a - b));                                                                       \
        NOTE((type)(a * b));                                                                       \
        NOTE((type)-a);                                                                            \
        if (b != 0)                                                                                \
            NOTE((type)(a / b));                                                                   \
        NOTE((int32_t)a + (int8_t)b + (int64_t)a);                                                 \
        NOTE(a >= 0 ? (uint32_t)a + (uint64_t)a : 0);                                              \
        NOTE((type)((int)b * 3));                                                                  \
        NOTE((type)(uint8_t)(int)b);                                                               \
        NOTE((type)(int64_t)b);                                                                    \
        NOTE((half)a);                                                                             \
        NOTE((float)a);                                                                            \
        NOTE((double)a);                                                                           \
    }                                                                                              \
    APART void compare_##type(type a, type b, int flag) {                                          \
        NOTE((a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * !(a > b));                \
        NOTE(__builtin_isunordered(a, b) + 2 * __builtin_islessgreater(a, b));                     \
        NOTE(a >= b ? (type)3 : (type)0);                                                          \
        NOTE(!(a < b) ? 1.5F : 2.5F);                                                              \
        NOTE(a > b ? flag : 9);                                                                    \
        NOTE(flag & 1 ? (type)5 : (type)-6);                                                       \
        if (!(a >= b))                                                                             \
            NOTE(flag);                                                                            \
    }                                                                                              \
    static void test_##type(int special_count) {                                                   \
        for (int first = 0; first < COUNT(samples); first++)                                       \
            for (int second = 0; second < COUNT(samples); second++)                                \
                arithmetic_##type((type)samples[first], (type)samples[second]);                    \
        report(#type " arithmetic");                                                               \
        for (int first = 0; first < special_count; first++)                                        \
            for (int second = 0; second < special_count; second++)                                 \
                compare_##type((type)specials[first], (type)specials[second], first + second);     \
        report(#type " comparisons");                                                              \
    }

TEST(half)
TEST(float)
TEST(double)

APART void functions(float a, float b) {
    NOTE(__builtin_fabsf(a) + __builtin_fabsf(b));
    NOTE(__builtin_copysignf(a, b));
    NOTE(__builtin_sqrtf(__builtin_fabsf(a)));
    NOTE(__builtin_floorf(a) + 4 * __builtin_ceilf(a) + 16 * __builtin_truncf(a));
    NOTE(__builtin_rintf(a) + 4 * __builtin_roundf(a));
    NOTE(__builtin_fminf(a, b + 7) + __builtin_fmaxf(a, b + 7));
    uint32_t bits;
    memcpy(&bits, &a, sizeof bits);
    bits = (bits & 0x7fff0000) | 0x1234;
    NOTE(bits);
}

int main(void) {
    /* A tile turns an infinite float into a half that is not a number. */
    test_half(4);
    test_float(COUNT(specials));
    test_double(COUNT(specials));
    for (int first = 0; first < COUNT(samples); first++)
        for (int second = 0; second < COUNT(samples); second++)
            functions(samples[first], samples[second]);
    report("functions");
    return 0;
}
