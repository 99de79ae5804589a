#pragma once

namespace poplar {

// How a PrintTensor program writes its tensor.
class PrintTensorFmt {
  public:
    enum class FloatFormat { Auto = 0, Fixed = 1, Scientific = 2, None = 3 };

    // A tensor of more than `threshold` elements, unless that is 0, shows only `edge` entries at
    // each end of a dimension. A `width` of 0 never breaks a line.
    PrintTensorFmt(unsigned threshold = 1000, unsigned edge = 3, unsigned width = 75,
                   unsigned significantDigits = 8, FloatFormat format = FloatFormat::Auto,
                   char between = ' ', char open = '[', char close = ']')
        : summariseThreshold(threshold), edgeItems(edge), maxLineWidth(width),
          digits(significantDigits), floatFormat(format), separator(between), openBracket(open),
          closeBracket(close) {}

    static PrintTensorFmt disableFormatting() { return {0, 0, 0, 0, FloatFormat::None}; }

    unsigned summariseThreshold, edgeItems, maxLineWidth, digits;
    FloatFormat floatFormat;
    char separator, openBracket, closeBracket;
};

} // namespace poplar
