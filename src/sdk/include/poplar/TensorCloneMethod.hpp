#pragma once

#include <string>

namespace poplar {

enum class TensorCloneMethod {
    PRESERVE_ORDER_AND_ALIASES,
    CREATE_NEW_ORDER,
    PRESERVE_ORDER_UNLESS_ALIASES,
    GATHER_AND_PRESERVE_TILE_ORDER_AND_ALIASES
};

enum class TensorCloneDuplicationMethod {
    DUPLICATE_BY_OUTER_DIMENSION,
    DUPLICATE_BY_TILE_CONTIGUOUS_REGION
};

inline std::string toString(TensorCloneMethod method) {
    const char *const names[] = {"PRESERVE_ORDER_AND_ALIASES", "CREATE_NEW_ORDER",
                                 "PRESERVE_ORDER_UNLESS_ALIASES",
                                 "GATHER_AND_PRESERVE_TILE_ORDER_AND_ALIASES"};
    return names[static_cast<int>(method)];
}

} // namespace poplar
