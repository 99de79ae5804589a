// Errors that a test can plant, and where.
#pragma once

#include <poplar/StringRef.hpp>

namespace poplar {

enum class ErrorCode {
    NONE,
    UNKNOWN,
    TRAP,
    FLOATING_POINT_INVALID_OPERATION,
    FLOATING_POINT_DIVIDE_BY_ZERO,
    FLOATING_POINT_OVERFLOW,
    TILE_MEMORY_BANK_CONFLICT,
    INVALID_EXCHANGE_CONFIGURATION,
    INVALID_ADDRESS,
    INVALID_OPERAND,
    INVALID_PROGRAM_COUNTER,
    INVALID_INSTRUCTION,
    EXCHANGE_ERROR,
    MEMORY_ERROR,
    IPUSOFTERR,
    LINK_DOWN,
    HOST_LINK_DOWN,
    HOST_SYNC_TIMEOUT,
    IPU_MEMORY_FAILURE
};

struct ErrorLocation {
    unsigned tile = 0;
    unsigned program = 0; // at whose start the error strikes, unless there is a label
    core::Text label;     // of a step, or of a vertex's code

    bool operator==(const ErrorLocation &other) const {
        return tile == other.tile && program == other.program && label == other.label;
    }
    bool operator!=(const ErrorLocation &other) const { return !(*this == other); }
};

} // namespace poplar
