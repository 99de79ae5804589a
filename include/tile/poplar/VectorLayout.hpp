/* The ways in which a vertex's state refers to a vector. docs/vertices.md gives their bits. */
#ifndef IPUSIM_VECTOR_LAYOUT_HPP
#define IPUSIM_VECTOR_LAYOUT_HPP

namespace poplar {

enum class VectorLayout {
    SPAN,
    SHORT_SPAN,
    ONE_PTR,
    SCALED_PTR32,
    SCALED_PTR64,
    SCALED_PTR128,
    COMPACT_PTR
};
enum class VectorListLayout { DELTAN, DELTANELEMENTS, COMPACT_DELTAN };

} // namespace poplar

#endif
