/* Every kind of field that a vertex may have. */
#include <poplar/InOutTypes.hpp>
