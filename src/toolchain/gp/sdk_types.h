/* The SDK's codes for scalar types, which changed between its versions. */
#pragma once

#include "src/toolchain/vertex/field_type.h"

enum sdk_era {
    SDK_UNKNOWN, /* only the codes on which all eras agree can be read */
    SDK_2021,
    SDK_2022,
    SDK_3
};

/* Null if the era has no such code that we know. */
const struct scalar_type *sdk_scalar_of(enum sdk_era era, unsigned code);
