/* The __builtin_ipu_ functions that need no header: the compiler includes this one itself. Each is
 * assembly of one instruction, which the compiler schedules and bundles like any other. Those that
 * take an immediate are macros. <ipu_builtins.h> adds the names that are overloaded by type. */
#ifndef __IPU_BUILTINS_BASE_H
#define __IPU_BUILTINS_BASE_H
#pragma clang system_header
#ifndef __ASSEMBLER__

typedef __fp16 __ipu_half2 __attribute__((__vector_size__(4)));
typedef __fp16 __ipu_half4 __attribute__((__vector_size__(8)));
typedef float __ipu_float2 __attribute__((__vector_size__(8)));
typedef short __ipu_short2 __attribute__((__vector_size__(4)));
typedef short __ipu_short4 __attribute__((__vector_size__(8)));
typedef int __ipu_int2 __attribute__((__vector_size__(8)));
typedef unsigned __ipu_uint2 __attribute__((__vector_size__(8)));

#define __IPU_INLINE static __inline__ __attribute__((__always_inline__, __nodebug__, __unused__))
#define __IPU_OVERLOAD __IPU_INLINE __attribute__((__overloadable__))

/* The value of an instruction whose first operand is its result. `kept` is __volatile__ or empty. */
#define __IPU_RESULT(type, kept, text, ...)                                                        \
    __extension__({                                                                                \
        type __result;                                                                             \
        __asm__ kept(text : "=r"(__result) : __VA_ARGS__);                                         \
        __result;                                                                                  \
    })

#define IPU_PURE1(name, result, first)                                                             \
    __IPU_INLINE result __builtin_ipu_##name(first __s) {                                          \
        return __IPU_RESULT(result, , #name " %0, %1", "r"(__s));                                  \
    }
#define IPU_PURE2(name, result, first, second)                                                     \
    __IPU_INLINE result __builtin_ipu_##name(first __s, second __t) {                              \
        return __IPU_RESULT(result, , #name " %0, %1, %2", "r"(__s), "r"(__t));                    \
    }
#define IPU_ACT0(name, result)                                                                     \
    __IPU_INLINE result __builtin_ipu_##name(void) {                                               \
        return __IPU_RESULT(result, __volatile__, #name " %0", );                                  \
    }
#define IPU_ACT2(name, result, first, second)                                                      \
    __IPU_INLINE result __builtin_ipu_##name(first __s, second __t) {                              \
        return __IPU_RESULT(result, __volatile__, #name " %0, %1, %2", "r"(__s), "r"(__t));        \
    }
#define IPU_ACCUMULATE1(name, type)                                                                \
    __IPU_INLINE void __builtin_ipu_##name(type __s) {                                             \
        __asm__ __volatile__(#name " %0" : : "r"(__s));                                            \
    }
#define IPU_ACCUMULATE2(name, type)                                                                \
    __IPU_INLINE void __builtin_ipu_##name(type __s, type __t) {                                   \
        __asm__ __volatile__(#name " %0, %1" : : "r"(__s), "r"(__t));                              \
    }
#include "ipu_instructions.def"

/* Control and status registers */

__IPU_OVERLOAD float __ipu_in_aux(float __value) { return __value; }
__IPU_OVERLOAD float __ipu_in_aux(unsigned __bits) { return __builtin_bit_cast(float, __bits); }
__IPU_OVERLOAD float __ipu_in_aux(int __bits) { return __builtin_bit_cast(float, __bits); }

#define __builtin_ipu_get(...) __IPU_RESULT(unsigned, __volatile__, "get %0, %1", "i"((__VA_ARGS__) & 255))
#define __builtin_ipu_ugetf(...) __IPU_RESULT(float, __volatile__, "uget %0, %1", "i"((__VA_ARGS__) & 255))
#define __builtin_ipu_uget(...) __builtin_bit_cast(unsigned, __builtin_ipu_ugetf(__VA_ARGS__))
#define __builtin_ipu_put(value, ...)                                                              \
    __extension__({ __asm__ __volatile__("put %0, %1" : : "i"((__VA_ARGS__) & 255), "r"((unsigned)(value))); })
#define __builtin_ipu_uput(value, ...)                                                             \
    __extension__({                                                                                \
        __asm__ __volatile__("uput %0, %1" : : "i"((__VA_ARGS__) & 255), "r"(__ipu_in_aux(value)));        \
    })
#define __builtin_ipu_uputf(value, ...) __builtin_ipu_uput((float)(value), __VA_ARGS__)
#define __builtin_ipu_ld64putcs(...)                                                             \
    __extension__({ __asm__ __volatile__("ld64putcs %0" : : "i"((__VA_ARGS__)) : "memory"); })
#define __builtin_ipu_ld128putcs(...)                                                            \
    __extension__({ __asm__ __volatile__("ld128putcs %0" : : "i"((__VA_ARGS__)) : "memory"); })

__IPU_INLINE unsigned __builtin_ipu_get_scount_l(void) { return __builtin_ipu_get(0x60); }
__IPU_INLINE unsigned __builtin_ipu_get_scount_u(void) { return __builtin_ipu_get(0x61); }
/* The physical number, which only the supervisor can read. */
__IPU_INLINE unsigned __builtin_ipu_get_tile_id(void) { return __builtin_ipu_get(3); }
__IPU_INLINE unsigned __builtin_ipu_get_worker_id(void) {
    return __IPU_RESULT(unsigned, , "get %0, 1", ) & 7;
}
__IPU_INLINE void *__builtin_ipu_get_vertex_base(void) {
    return __IPU_RESULT(void *, , "mov %0, $mvertex_base", );
}
#ifdef __cplusplus
__IPU_INLINE bool __builtin_ipu_is_worker_mode(void) {
#else
__IPU_INLINE _Bool __builtin_ipu_is_worker_mode(void) {
#endif
    return __IPU_RESULT(unsigned, , "mov %0, $mworker_base", ) != 0;
}

__IPU_INLINE __ipu_uint2 __builtin_ipu_tapack(const void *__s, const void *__t, const void *__u) {
    return __IPU_RESULT(__ipu_uint2, , "tapack %0, %1, %2, %3", "r"(__s), "r"(__t), "r"(__u));
}

/* The accumulators */

/* An operand such as float2{0, 0} has a comma, which would split a macro's argument. So these macros
 * take their last argument as the immediate, and pass all the arguments on to a function. */
#define __IPU_LAST(...) __IPU_SIXTH(__VA_ARGS__, __IPU_5, __IPU_4, __IPU_3, __IPU_2, , )(__VA_ARGS__)
#define __IPU_SIXTH(a, b, c, d, e, f, ...) f
#define __IPU_2(a, b) b
#define __IPU_3(a, b, c) c
#define __IPU_4(a, b, c, d) d
#define __IPU_5(a, b, c, d, e) e

__IPU_OVERLOAD __ipu_half2 __ipu_first(__ipu_half2 __s, int __flags) { return __s; }
__IPU_OVERLOAD __ipu_float2 __ipu_first(__ipu_float2 __s, int __flags) { return __s; }

#define __IPU_GINA(...)                                                                            \
    __extension__({                                                                                \
        __typeof__(__ipu_first(__VA_ARGS__)) __in = __ipu_first(__VA_ARGS__), __out;               \
        if (sizeof __in == sizeof(__ipu_half2))                                                    \
            __asm__ __volatile__("f16v2gina %0, %1, %2"                                            \
                                 : "=r"(__out)                                                     \
                                 : "r"(__in), "i"(__IPU_LAST(__VA_ARGS__)));                       \
        else                                                                                       \
            __asm__ __volatile__("f32v2gina %0, %1, %2"                                            \
                                 : "=r"(__out)                                                     \
                                 : "r"(__in), "i"(__IPU_LAST(__VA_ARGS__)));                       \
        __out;                                                                                     \
    })
#define __builtin_ipu_f16v2gina __IPU_GINA
#define __builtin_ipu_f32v2gina __IPU_GINA
#define __builtin_ipu_f32v2aop(...)                                                                \
    __extension__({                                                                                \
        struct {                                                                                   \
            __ipu_float2 __s, __t;                                                                 \
            int __flags;                                                                           \
        } __all = {__VA_ARGS__};                                                                   \
        __asm__ __volatile__("f32v2aop %0, %1, %2"                                                 \
                             :                                                                     \
                             : "r"(__all.__s), "r"(__all.__t), "i"(__IPU_LAST(__VA_ARGS__)));      \
    })

/* Random numbers. The real ones lie between -0.5 and 0.5. */

__IPU_INLINE unsigned __builtin_ipu_urand32(void) {
    return __builtin_bit_cast(unsigned, __IPU_RESULT(float, __volatile__, "urand32 %0", ));
}
__IPU_INLINE unsigned long long __builtin_ipu_urand64(void) {
    return (unsigned long long)__IPU_RESULT(__ipu_float2, __volatile__, "urand64 %0", );
}
__IPU_INLINE float __builtin_ipu_urand_f32(void) {
    return __builtin_ipu_f32sufromui(__IPU_RESULT(float, __volatile__, "urand32 %0", ));
}
__IPU_INLINE __fp16 __builtin_ipu_urand_f16(void) {
    return __builtin_ipu_f16v2sufromui(__IPU_RESULT(__ipu_half2, __volatile__, "urand32 %0", ))[0];
}

/* Bits */

#define __IPU_BITWISE(name, expression)                                                            \
    __IPU_INLINE int __builtin_ipu_##name##_i32(int __s, int __t) { return expression; }           \
    __IPU_INLINE float __builtin_ipu_##name##_f32(float __s, float __t) {                          \
        return __IPU_RESULT(float, , #name " %0, %1, %2", "r"(__s), "r"(__t));                     \
    }                                                                                              \
    __IPU_INLINE __ipu_float2 __builtin_ipu_##name##_v2f32(__ipu_float2 __s, __ipu_float2 __t) {   \
        return __IPU_RESULT(__ipu_float2, , #name "64 %0, %1, %2", "r"(__s), "r"(__t));            \
    }
__IPU_BITWISE(and, __s & __t)
__IPU_BITWISE(andc, __s & ~__t)
__IPU_BITWISE(or, __s | __t)
#undef __IPU_BITWISE

__IPU_INLINE float __builtin_ipu_not_f32(float __s) {
    return __IPU_RESULT(float, , "not %0, %1", "r"(__s));
}
__IPU_INLINE __ipu_float2 __builtin_ipu_not_v2f32(__ipu_float2 __s) {
    return __IPU_RESULT(__ipu_float2, , "not64 %0, %1", "r"(__s));
}

/* Classes. The instructions give a byte for each lane: 1 and 2 are NaNs, and 3 and 4 infinities. */

#define __IPU_CLASSES(name, value)                                                                 \
    __builtin_bit_cast(unsigned, __IPU_RESULT(float, , #name " %0, %1", "r"(value)))

__IPU_INLINE int __builtin_ipu_f32class(float __s) { return __IPU_CLASSES(f32class, __s) & 255; }
__IPU_INLINE __ipu_short2 __builtin_ipu_f16v2class(__ipu_half2 __s) {
    return (__ipu_short2)__builtin_ipu_shuf8x8lo(__IPU_CLASSES(f16v2class, __s), 0);
}
__IPU_INLINE __ipu_short2 __builtin_ipu_f32v2class(__ipu_float2 __s) {
    return (__ipu_short2)__builtin_ipu_shuf8x8lo(__IPU_CLASSES(f32v2class, __s), 0);
}
__IPU_INLINE __ipu_short4 __builtin_ipu_f16v4class(__ipu_half4 __s) {
    unsigned __bytes = __IPU_CLASSES(f16v4class, __s);
    __ipu_uint2 __words = {__builtin_ipu_shuf8x8lo(__bytes, 0), __builtin_ipu_shuf8x8hi(__bytes, 0)};
    return (__ipu_short4)__words;
}

/* A true lane of a vector is -1. */
#define __IPU_CLASS_TEST(name, test)                                                               \
    __IPU_INLINE int __builtin_ipu_##name##_f32(float __s) {                                       \
        int __class = __builtin_ipu_f32class(__s);                                                 \
        return test;                                                                               \
    }                                                                                              \
    __IPU_INLINE __ipu_short2 __builtin_ipu_##name##_v2f16(__ipu_half2 __s) {                      \
        __ipu_short2 __class = __builtin_ipu_f16v2class(__s);                                      \
        return test;                                                                               \
    }                                                                                              \
    __IPU_INLINE __ipu_short4 __builtin_ipu_##name##_v4f16(__ipu_half4 __s) {                      \
        __ipu_short4 __class = __builtin_ipu_f16v4class(__s);                                      \
        return test;                                                                               \
    }                                                                                              \
    __IPU_INLINE __ipu_int2 __builtin_ipu_##name##_v2f32(__ipu_float2 __s) {                       \
        __ipu_int2 __class = __builtin_convertvector(__builtin_ipu_f32v2class(__s), __ipu_int2);   \
        return test;                                                                               \
    }
__IPU_CLASS_TEST(isnan, __class < 3)
__IPU_CLASS_TEST(isinf, (__class > 2) & (__class < 5))
__IPU_CLASS_TEST(isfinite, __class > 4)
#undef __IPU_CLASS_TEST

#endif
#endif
