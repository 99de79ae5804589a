// A block of a sparse matrix times a block of a dense one, in float. The workers take the rows by
// turns. The state is struct sparse_state of product/sparse.c.

.equ STATE_RESULT, 0
.equ STATE_VALUES, 1
.equ STATE_DENSE, 2
.equ STATE_ROWS, 3
.equ STATE_GROUPS, 4  // of `lanes` columns
.equ STATE_PLACES, 5  // bytes from the state to each entry's row of the dense block, in 16 bits
.equ STATE_STARTS, 6  // of each row's entries, and the end of the last

// $m0 row    $m1 its entries    $m2 result    $m3 dense    $m4 groups left    $m5 its first entry
.macro sparse_product lanes
  worker_number $m0
  state $m10, STATE_PLACES
  add $m10, $m10, $mvertex_base
  state $m11, STATE_VALUES
  setzi $a0, ZERO_ACCUMULATORS
  uput $FP_CLR, $a0
  bri .Ltest
.Lrow:
  shl $m1, $m0, 2
  ld32 $m5, $mvertex_base, $m1, STATE_STARTS
  ld32 $m1, $mvertex_base, $m1, STATE_STARTS + 1
  sub $m1, $m1, $m5
  state $m4, STATE_GROUPS
  mul $m2, $m0, $m4
  mul $m2, $m2, 4 * \lanes
  state $m3, STATE_RESULT
  add $m2, $m2, $m3
  state $m3, STATE_DENSE
  add $m4, $m4, -1
.Lgroup:
  // The arithmetic runs one entry behind, and starts on zeros.
  { shl $m6, $m5, 1; zero $a0:1 }
  { shl $m7, $m5, 2; zero $a2:3 }
  .if \lanes == 1
    repeat $m1
    { ldz16step $m8, $m10, $m6+=, 1; f32mac $a0, $a2 }
    { ld32step $a0, $m11, $m7+=, 1; fnop }
    { ld32 $a2, $m3, $mzero, $m8; fnop }
9:
    f32mac $a0, $a2
    f32v2gina $a4:5, $azeros, 0
    st32step $a4, $mzero, $m2+=, 1
  .else
    { add $m9, $m3, 8; zero $a4:5 }
    zero $a6:7
    repeat $m1
    { ldz16step $m8, $m10, $m6+=, 1; f32v2mul $a6:7, $a0:B, $a2:3 }
    { ld32step $a0, $m11, $m7+=, 1; f32v4acc $a4:7 }
    { ld64 $a2:3, $m3, $mzero, $m8; fnop }
    { ld64 $a2:3, $m9, $mzero, $m8; f32v2mul $a4:5, $a0:B, $a2:3 }
9:
    f32v2mul $a6:7, $a0:B, $a2:3
    f32v4acc $a4:7
    { add $m3, $m3, 16; f32v2gina $a4:5, $azeros, 0 }
    { st64step $a4:5, $mzero, $m2+=, 1; f32v2gina $a4:5, $azeros, 0 }
    st64step $a4:5, $mzero, $m2+=, 1
  .endif
  brnzdec $m4, .Lgroup
  add $m0, $m0, WORKERS
.Ltest:
  state $m1, STATE_ROWS
  cmpult $m1, $m0, $m1
  brnz $m1, .Lrow
  exitz $mzero
.endm
