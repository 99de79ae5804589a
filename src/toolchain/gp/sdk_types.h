/* The SDK's codes for scalar types, which changed between its versions. */
#pragma once

#include "src/support/npy.h"

enum sdk_era {
    SDK_UNKNOWN, /* only the codes on which all eras agree can be read */
    SDK_2021,
    SDK_2022,
    SDK_3
};

struct sdk_scalar {
    const char *name; /* as C++ writes it */
    ipusim_type dtype;
};

/* Null if the era has no such code, or NumPy no such type. */
const struct sdk_scalar *sdk_scalar_of(enum sdk_era era, unsigned code);
