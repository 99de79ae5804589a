// A vertex for all six workers that multiplies a vector of floats by a number, in place.
// Its state is a span (an address and a count) and the factor.
#include "poplar/TileConstants.hpp"

#define index m0
#define data m1
#define count m2
#define more m3
#define factor a0
#define value a1

.section .text.scale
.worker
.globl scale
scale:
    get $index, $WSR
    and $index, $index, CSR_W_WSR__CTXTID_M1__MASK
    ld32 $data, $mvertex_base, 0
    ld32 $count, $mvertex_base, 1
    ld32 $factor, $mvertex_base, 2
1:  cmpult $more, $index, $count
    brz $more, 2f
    ld32 $value, $data, $index
    f32mul $value, $value, $factor
    st32 $value, $data, $index
    add $index, $index, CTXT_WORKERS
    bri 1b
2:  exitz $mzero
