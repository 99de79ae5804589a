// A run that fails throws Poplar's runtime errors. Everything else throws these.
#pragma once

#include <poplar/exceptions.hpp>

namespace popart {

struct error : std::runtime_error {
    explicit error(poplar::StringRef message)
        : std::runtime_error(poplar::core::Text(message).c_str()) {}
};

struct memory_allocation_err : error {
    using error::error;
    std::string getSummaryReport() const { return what(); }
};

} // namespace popart
