#pragma once

#include <gccs/ArrayRef.hpp>

namespace poplar {
template <class T> using ArrayRef = gccs::ArrayRef<const T>;
}
