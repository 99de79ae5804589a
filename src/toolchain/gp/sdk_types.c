#include "src/toolchain/gp/sdk_types.h"

#include "sim/array.h"

static const struct sdk_scalar integers[] = {
    {"bool", DTYPE_BOOL},
    {"char", DTYPE_INT8},
    {"unsigned char", DTYPE_UINT8},
    {"signed char", DTYPE_INT8},
    {"unsigned short", DTYPE_UINT16},
    {"short", DTYPE_INT16},
    {"unsigned", DTYPE_UINT32},
    {"int", DTYPE_INT32},
    {"unsigned long", DTYPE_UINT32},
    {"long", DTYPE_INT32},
    {"unsigned long long", DTYPE_UINT64},
    {"long long", DTYPE_INT64},
};
static const struct sdk_scalar half = {"half", DTYPE_FLOAT16};
static const struct sdk_scalar single = {"float", DTYPE_FLOAT32};

const struct sdk_scalar *sdk_scalar_of(enum sdk_era era, unsigned code) {
    /* The FP8 types were put in before half and float, one at a time. */
    static const unsigned float_code[] = {
        [SDK_UNKNOWN] = 16, [SDK_2021] = 14, [SDK_2022] = 15, [SDK_3] = 16};
    if (code >= 1 && code <= COUNT_OF(integers))
        return &integers[code - 1];
    if (code == float_code[era])
        return &single;
    return era != SDK_UNKNOWN && code + 1 == float_code[era] ? &half : NULL;
}
