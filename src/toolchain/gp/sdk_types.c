#include "src/toolchain/gp/sdk_types.h"

#include "sim/array.h"

static const char *const integers[] = {
    "bool",     "char", "unsigned char", "signed char", "unsigned short",     "short",
    "unsigned", "int",  "unsigned long", "long",        "unsigned long long", "long long"};

const struct scalar_type *sdk_scalar_of(enum sdk_era era, unsigned code) {
    /* The FP8 types were put in before half and float, one at a time. */
    static const unsigned float_code[] = {
        [SDK_UNKNOWN] = 16, [SDK_2021] = 14, [SDK_2022] = 15, [SDK_3] = 16};
    if (code >= 1 && code <= COUNT_OF(integers))
        return scalar_type_named(integers[code - 1]);
    if (code == float_code[era])
        return scalar_type_named("float");
    return era != SDK_UNKNOWN && code + 1 == float_code[era] ? scalar_type_named("half") : NULL;
}
