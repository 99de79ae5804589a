#include "src/toolchain/gp/sdk_types.h"

#include "sim/array.h"

static const struct sdk_scalar integers[] = {
    {"bool", IPUSIM_BOOL},
    {"char", IPUSIM_INT8},
    {"unsigned char", IPUSIM_UINT8},
    {"signed char", IPUSIM_INT8},
    {"unsigned short", IPUSIM_UINT16},
    {"short", IPUSIM_INT16},
    {"unsigned", IPUSIM_UINT32},
    {"int", IPUSIM_INT32},
    {"unsigned long", IPUSIM_UINT32},
    {"long", IPUSIM_INT32},
    {"unsigned long long", IPUSIM_UINT64},
    {"long long", IPUSIM_INT64},
};
static const struct sdk_scalar half = {"half", IPUSIM_HALF};
static const struct sdk_scalar single = {"float", IPUSIM_FLOAT};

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
