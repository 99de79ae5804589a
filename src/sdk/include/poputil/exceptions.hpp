#pragma once

#include <poplar/exceptions.hpp>

namespace poputil {

struct poplibs_error : std::runtime_error {
    explicit poplibs_error(poplar::StringRef message)
        : std::runtime_error(poplar::core::Text(message).c_str()) {}
    poplar::StringRef type = "poplibs_error";
};

} // namespace poputil
