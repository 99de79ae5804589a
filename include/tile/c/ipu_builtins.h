/* The __builtin_ipu_ functions that are overloaded by the type of their operands, in C too. */
#ifndef __IPU_BUILTINS_H
#define __IPU_BUILTINS_H

#include <ipudef.h>

#define __IPU_ALIAS1(name, result, type, target)                                                   \
    __IPU_OVERLOAD result __builtin_ipu_##name(type __s) { return __builtin_ipu_##target(__s); }
#define __IPU_ALIAS2(name, result, first, second, target)                                          \
    __IPU_OVERLOAD result __builtin_ipu_##name(first __s, second __t) {                            \
        return __builtin_ipu_##target(__s, __t);                                                   \
    }

#define __IPU_EACH_WIDTH(name)                                                                     \
    __IPU_ALIAS2(name, half2, half2, half2, f16v2##name)                                           \
    __IPU_ALIAS2(name, half4, half4, half4, f16v4##name)                                           \
    __IPU_ALIAS2(name, float, float, float, f32##name)                                             \
    __IPU_ALIAS2(name, float2, float2, float2, f32v2##name)
__IPU_EACH_WIDTH(absadd)
__IPU_EACH_WIDTH(absmax)
__IPU_EACH_WIDTH(max)
__IPU_EACH_WIDTH(min)
__IPU_EACH_WIDTH(cmpeq)
__IPU_EACH_WIDTH(cmpne)
__IPU_EACH_WIDTH(cmpge)
__IPU_EACH_WIDTH(cmpgt)
__IPU_EACH_WIDTH(cmple)
__IPU_EACH_WIDTH(cmplt)

#define __IPU_BITWISE(name)                                                                        \
    __IPU_ALIAS2(name, int, int, int, name##_i32)                                                  \
    __IPU_ALIAS2(name, int, unsigned, int, name##_i32)                                             \
    __IPU_ALIAS2(name, float, float, float, name##_f32)                                            \
    __IPU_ALIAS2(name, float2, float2, float2, name##_v2f32)
__IPU_BITWISE(and)
__IPU_BITWISE(andc)
__IPU_BITWISE(or)
__IPU_ALIAS1(not, float, float, not_f32)
__IPU_ALIAS1(not, float2, float2, not_v2f32)

#define __IPU_FUNCTION(name)                                                                       \
    __IPU_ALIAS1(name, half2, half2, f16v2##name)                                                  \
    __IPU_ALIAS1(name, float, float, f32##name)
__IPU_FUNCTION(exp)
__IPU_FUNCTION(exp2)
__IPU_FUNCTION(ln)
__IPU_FUNCTION(log2)
__IPU_FUNCTION(sigm)
__IPU_FUNCTION(tanh)

#define __IPU_CLASS_TEST(name)                                                                     \
    __IPU_ALIAS1(name, int, float, name##_f32)                                                     \
    __IPU_ALIAS1(name, short2, half2, name##_v2f16)                                                \
    __IPU_ALIAS1(name, short4, half4, name##_v4f16)                                                \
    __IPU_ALIAS1(name, int2, float2, name##_v2f32)
__IPU_CLASS_TEST(isfinite)
__IPU_CLASS_TEST(isinf)
__IPU_CLASS_TEST(isnan)

__IPU_ALIAS1(class, int, float, f32class)
__IPU_ALIAS1(class, short2, float2, f32v2class)
__IPU_ALIAS1(class, short2, half2, f16v2class)
__IPU_ALIAS1(class, short4, half4, f16v4class)
__IPU_ALIAS2(clamp, half2, half2, half2, f16v2clamp)
__IPU_ALIAS2(clamp, half4, half4, half2, f16v4clamp)
__IPU_ALIAS2(clamp, float, float, float2, f32clamp)
__IPU_ALIAS2(clamp, float2, float2, float2, f32v2clamp)
__IPU_ALIAS2(cmac, void, half2, half2, f16v2cmac)
__IPU_ALIAS2(cmac, void, half4, half4, f16v4cmac)
__IPU_ALIAS1(maxc, half, half2, f16v2maxc)
__IPU_ALIAS1(maxc, half2, half4, f16v4maxc)
__IPU_ALIAS1(sum, float, half2, f16v2sum)
__IPU_ALIAS1(sum, float2, half4, f16v4sum)
__IPU_ALIAS2(rmask, half4, half4, float, f16v4rmask)
__IPU_ALIAS2(rmask, float2, float2, float, f32v2rmask)
__IPU_ALIAS2(axpy, float2, float2, float2, f32v2axpy)

#define __builtin_ipu_aop __builtin_ipu_f32v2aop
#define __builtin_ipu_gina __IPU_GINA

#undef __IPU_ALIAS1
#undef __IPU_ALIAS2
#undef __IPU_EACH_WIDTH
#undef __IPU_BITWISE
#undef __IPU_FUNCTION
#undef __IPU_CLASS_TEST

#endif
