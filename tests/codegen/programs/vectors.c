/* Vectors of each element and length, whether or not a register holds them. */
#include "report.h"

#define COMMON(name, element, lanes, integer)                                                      \
    typedef element name __attribute__((vector_size(sizeof(element) * (lanes))));                  \
    typedef element loose_##name                                                                   \
        __attribute__((vector_size(sizeof(element) * (lanes)), aligned(sizeof(element))));         \
    typedef integer mask_##name __attribute__((vector_size(sizeof(element) * (lanes))));           \
    typedef float real_##name __attribute__((vector_size(4 * (lanes))));                           \
    APART name common_##name(name a, name b, element c, int at) {                                  \
        NOTE(a + b * c);                                                                           \
        NOTE(c - a);                                                                               \
        NOTE(-a);                                                                                  \
        NOTE(a < b);                                                                               \
        NOTE((a >= c) & (a != b));                                                                 \
        mask_##name mask = (mask_##name)(a > b);                                                   \
        NOTE((name)(((mask_##name)a & mask) | ((mask_##name)b & ~mask)));                          \
        NOTE(at & 1 ? a : b);                                                                      \
        NOTE(__builtin_convertvector(a, real_##name));                                             \
        NOTE(__builtin_convertvector(__builtin_convertvector(b, mask_##name), name));              \
        NOTE(__builtin_shufflevector(a, b, 1, lanes));                                             \
        NOTE(__builtin_shufflevector(a, b, lanes + 1, 0, 0, 1));                                   \
        NOTE(a[at % (lanes)]);                                                                     \
        element memory[2 * (lanes) + 1] = {0};                                                     \
        *(loose_##name *)(memory + at % 3) = b;                                                    \
        NOTE((name) * (volatile loose_##name *)(memory + 1));                                      \
        a[at % (lanes)] = c;                                                                       \
        a[1] = b[0];                                                                               \
        return a;                                                                                  \
    }                                                                                              \
    static void test_##name(void) {                                                                \
        for (int pass = 0; pass < 6; pass++) {                                                     \
            name a, b;                                                                             \
            for (int lane = 0; lane < (lanes); lane++) {                                           \
                a[lane] = (element)(int)draw_real();                                               \
                b[lane] = (element)(1 + draw() % 7);                                               \
            }                                                                                      \
            NOTE(common_##name(a, b, (element)(pass + 1), pass));                                  \
            special_##name(&a, &b);                                                                \
        }                                                                                          \
        report(#name);                                                                             \
    }

#define REAL(name, element, lanes, integer)                                                        \
    static void special_##name(const void *a, const void *b);                                      \
    COMMON(name, element, lanes, integer)                                                          \
    APART void special_##name(const void *a, const void *b) { NOTE(*(name *)a / *(name *)b); }

#define WHOLE(name, element, lanes)                                                                \
    static void special_##name(const void *first, const void *second);                             \
    COMMON(name, element, lanes, element)                                                          \
    APART void special_##name(const void *first, const void *second) {                             \
        name a = *(name *)first, b = *(name *)second;                                              \
        NOTE(a / b + a % b);                                                                       \
        NOTE((a >> b) ^ (b << 2) ^ ~a);                                                            \
    }

REAL(half2, half, 2, int16_t)
REAL(half4, half, 4, int16_t)
REAL(half8, half, 8, int16_t)
REAL(float2, float, 2, int32_t)
REAL(float4, float, 4, int32_t)
REAL(double2, double, 2, int64_t)
WHOLE(char2, int8_t, 2)
WHOLE(char4, int8_t, 4)
WHOLE(char8, int8_t, 8)
WHOLE(short2, int16_t, 2)
WHOLE(short4, int16_t, 4)
WHOLE(int2, int32_t, 2)
WHOLE(int4, int32_t, 4)
WHOLE(long2, int64_t, 2)

APART void retype(float2 a, uint64_t b) {
    NOTE((uint64_t)a + b);
    NOTE((float2)b);
    NOTE((half4)a);
    NOTE((short4)a + (short4)b);
    NOTE((char8)a + (char8)b);
}

int main(void) {
    test_half2();
    test_half4();
    test_half8();
    test_float2();
    test_float4();
    test_double2();
    test_char2();
    test_char4();
    test_char8();
    test_short2();
    test_short4();
    test_int2();
    test_int4();
    test_long2();
    float first = draw_real();
    retype((float2){first, first + 1}, 0x3f8000004000000 + draw());
    report("retype");
    return 0;
}
