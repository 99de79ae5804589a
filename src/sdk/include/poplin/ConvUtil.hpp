#pragma once

#include <poplin/Convolution.hpp>

namespace poplin {

// Of the convolution that gives the input's gradient, with the weights transposed and flipped.
ConvParams getGradientParams(const ConvParams &params);

} // namespace poplin
