#pragma once

#include <iosfwd>
#include <popops/OperationDef.hpp>

namespace popops {

std::ostream &operator<<(std::ostream &out, const Operation &op);
std::istream &operator>>(std::istream &in, Operation &op);

} // namespace popops
