// Reduces the middle axis of x[outer][length][inner] to floats or to integers of 32 or 64 bits. The workers
// share out the results, or else each reduces a stretch of the axis into results of its own.
// The state is struct reduce_state of reduce_stage.c.
//
// A `fold` is one of the fold_ macros below with its arguments. It takes $m3 loads from $m6, with
// $m7 units between them, and stores its results at $m0. It may change $m6 and $m8 to $m10.

.equ STATE_RESULT, 0
.equ STATE_X, 1
.equ STATE_Y, 2
.equ STATE_OUTER, 3
.equ STATE_LENGTH, 4
.equ STATE_INNER, 5
.equ STATE_SHARE, 6
.equ STATE_Y_ROW_BYTES, 7
.equ STATE_IDENTITY, 8

.macro f32or operands:vararg
  or \operands
.endm

.macro f32v2or operands:vararg
  or64 \operands
.endm

// Leaves this worker's results in $m0, its elements in $m1 and how many of them each result takes
// in $m3; its first job in $m2, and the step between its jobs in $m4.
.macro begin_reduction bytes
  .set result_bytes, 4 + 4 * (\bytes / 8)
  { get $m2, $WSR; setzi $a0, ZERO_ACCUMULATORS }
  { and $m2, $m2, WORKER_MASK; uput $FP_CLR, $a0 }
  ld32 $m0, $mvertex_base, $mzero, STATE_RESULT
  ld32 $m1, $mvertex_base, $mzero, STATE_X
  ld32 $m3, $mvertex_base, $mzero, STATE_LENGTH
  ld32 $m5, $mvertex_base, $mzero, STATE_SHARE
  setzi $m4, WORKERS
  brz $m5, 1f
  mul $m6, $m5, $m2
  sub $m3, $m3, $m6
  min $m3, $m3, $m5
  max $m3, $m3, 0
  ld32 $m7, $mvertex_base, $mzero, STATE_INNER
  mul $m6, $m6, $m7
  mul $m6, $m6, \bytes
  add $m1, $m1, $m6
  ld32 $m6, $mvertex_base, $mzero, STATE_OUTER
  mul $m6, $m6, $m7
  mul $m6, $m6, $m2
  mul $m6, $m6, result_bytes
  add $m0, $m0, $m6
  setzi $m2, 0
  setzi $m4, 1
1:
.endm

// inner is 1: the lanes of a load belong to one result.
.macro reduce_rows bytes, lane_shift, fold:vararg
  .set lanes, 1 << \lane_shift
  .set along_rows, 1
  begin_reduction \bytes
  shr $m3, $m3, \lane_shift
  setzi $m7, 1
  mul $m5, $m2, result_bytes
  add $m0, $m0, $m5
  ld32 $m5, $mvertex_base, $mzero, STATE_LENGTH
  mul $m5, $m5, \bytes
  ld32 $m11, $mvertex_base, $mzero, STATE_OUTER
  bri .Ltest
.Lrow:
  mul $m6, $m2, $m5
  add $m6, $m6, $m1
  \fold
  mul $m6, $m4, result_bytes
  add $m0, $m0, $m6
  add $m2, $m2, $m4
.Ltest:
  cmpult $m6, $m2, $m11
  brnz $m6, .Lrow
  exitz $mzero
.endm

// Each lane has a result of its own. The jobs run on from one outer index to the next.
.macro reduce_columns bytes, lane_shift, fold:vararg
  .set lanes, 1 << \lane_shift
  .set along_rows, 0
  begin_reduction \bytes
  ld32 $m7, $mvertex_base, $mzero, STATE_INNER
  ld32 $m5, $mvertex_base, $mzero, STATE_LENGTH
  mul $m5, $m5, $m7
  mul $m5, $m5, \bytes
  shr $m7, $m7, \lane_shift
  mul $m6, $m2, result_bytes * lanes
  add $m0, $m0, $m6
  ld32 $m11, $mvertex_base, $mzero, STATE_OUTER
  bri .Louter
.Lcolumn:
  mul $m6, $m2, \bytes * lanes
  add $m6, $m6, $m1
  \fold
  mul $m6, $m4, result_bytes * lanes
  add $m0, $m0, $m6
  add $m2, $m2, $m4
.Ltest:
  cmpult $m6, $m2, $m7
  brnz $m6, .Lcolumn
  sub $m2, $m2, $m7
  add $m1, $m1, $m5
.Louter:
  brnzdec $m11, .Ltest
  exitz $mzero
.endm

// The last load steps back up the axis and on to the next word.
.macro load_unrolled beside:vararg
  .set loads_left, loads_left - 1
  .if loads_left
    { ld64step $a0:1, $mzero, $m6+=, $m7; \beside }
  .else
    { ld64step $a0:1, $mzero, $m6+=, $m4; \beside }
  .endif
.endm

.macro fold_unrolled instruction:vararg
  load_unrolled fnop
  .rept loads_left
    load_unrolled \instruction
  .endr
  { nop; \instruction }
.endm

// A short axis of floats or halves, unrolled so that one rpt loop runs along the inner axis. Each
// worker takes a stretch of that, STATE_SHARE words long.
.macro reduce_short bytes, length, operation
  { get $m2, $WSR; setzi $a0, ZERO_ACCUMULATORS }
  { and $m2, $m2, WORKER_MASK; uput $FP_CLR, $a0 }
  ld32 $m7, $mvertex_base, $mzero, STATE_INNER
  shr $m7, $m7, 3 - \bytes / 2
  ld32 $m5, $mvertex_base, $mzero, STATE_SHARE
  mul $m2, $m2, $m5
  sub $m3, $m7, $m2
  min $m3, $m3, $m5
  max $m3, $m3, 0
  ld32 $m0, $mvertex_base, $mzero, STATE_RESULT
  ld32 $m1, $mvertex_base, $mzero, STATE_X
  mul $m4, $m2, 32 / \bytes
  add $m0, $m0, $m4
  shl $m2, $m2, 3
  add $m1, $m1, $m2
  mul $m4, $m7, 1 - \length
  add $m4, $m4, 1
  ld32 $m11, $mvertex_base, $mzero, STATE_OUTER
  add $m11, $m11, -1
  .p2align 3
.Louter:
  mov $m6, $m1
  mov $m8, $m0
  { rpt $m3, (2f - 1f) / 8 - 1; fnop }
1:
  .set accumulates, 0
  .ifc \operation\bytes, add2
    .set accumulates, 1
  .endif
  .if accumulates
    .set loads_left, \length
    fold_unrolled f16v4acc $a0:1
    { nop; f32v2gina $a4:5, $azeros, 0 }
    { st64step $a4:5, $mzero, $m8+=, 1; f32v2gina $a4:5, $azeros, 0 }
  .else
    { ld64step $a4:5, $mzero, $m6+=, $m7; fnop }
    .set loads_left, \length - 1
    .if \bytes == 4
      fold_unrolled f32v2\operation $a4:5, $a4:5, $a0:1
    .else
      fold_unrolled f16v4\operation $a4:5, $a4:5, $a0:1
      { nop; f16v2tof32 $a6:7, $a4 }
      { st64step $a6:7, $mzero, $m8+=, 1; f16v2tof32 $a4:5, $a5 }
    .endif
  .endif
  { st64step $a4:5, $mzero, $m8+=, 1; fnop }
2:
  mul $m6, $m7, 8 * \length
  add $m1, $m1, $m6
  mul $m6, $m7, 32 / \bytes
  add $m0, $m0, $m6
  brnzdec $m11, .Louter
  exitz $mzero
.endm

// The same for one sum in interleaved memory. STATE_SHARE counts loads of 128 bits.
.macro sum_quads bytes, length
  { get $m2, $WSR; setzi $a0, ZERO_ACCUMULATORS }
  { and $m2, $m2, WORKER_MASK; uput $FP_CLR, $a0 }
  state $m7, STATE_INNER
  shr $m7, $m7, 4 - \bytes / 2
  state $m5, STATE_SHARE
  mul $m2, $m2, $m5
  sub $m3, $m7, $m2
  min $m3, $m3, $m5
  max $m3, $m3, 0
  state $m0, STATE_RESULT
  state $m1, STATE_X
  shl $m6, $m2, 4
  mul $m8, $m2, 64 / \bytes
  mul $m4, $m7, 1 - \length
  add $m4, $m4, 1
  repeat $m3
  { ld128step $a0:3, $m1, $m6+=, $m7; fnop }
  .rept \length - 2
    { ld128step $a0:3, $m1, $m6+=, $m7; add_quad \bytes }
  .endr
  { ld128step $a0:3, $m1, $m6+=, $m4; add_quad \bytes }
  { nop; add_quad \bytes }
  { nop; f32v2gina $a4:5, $azeros, 0 }
  .rept 8 / \bytes - 1
    { st64step $a4:5, $m0, $m8+=, 1; f32v2gina $a4:5, $azeros, 0 }
  .endr
  { st64step $a4:5, $m0, $m8+=, 1; fnop }
9:
  exitz $mzero
.endm

.macro add_quad bytes
  .if \bytes == 4
    f32v4acc $a0:3
  .else
    f16v8acc $a0:3
  .endif
.endm

.macro repeat_bundles count
  .p2align 3
  { rpt $m3, \count - 1; fnop }
.endm

// Stores the floats in $a4:5, or what `operation` makes of the two.
.macro store_pair operation
  .if along_rows
    f32\operation $a4, $a4, $a5
    st32 $a4, $m0, $mzero, 0
  .else
    st64 $a4:5, $m0, $mzero, 0
  .endif
.endm

// The same for the four in $a4:7.
.macro store_quad operation
  .if along_rows
    f32v2\operation $a4:5, $a4:5, $a6:7
  .else
    st64 $a6:7, $m0, $mzero, 1
  .endif
  store_pair \operation
.endm

// In these loops the arithmetic runs one load behind, and starts on the identity.
.macro fold_float operation
  ld64 $a4:5, $mvertex_base, $mzero, STATE_IDENTITY / 2
  mov $a0:1, $a4:5
  repeat_bundles 1
  .if lanes == 2
    { ld64step $a0:1, $mzero, $m6+=, $m7; f32v2\operation $a4:5, $a4:5, $a0:1 }
    f32v2\operation $a4:5, $a4:5, $a0:1
    store_pair \operation
  .else
    { ld32step $a0, $mzero, $m6+=, $m7; f32\operation $a4, $a4, $a0 }
    f32\operation $a4, $a4, $a0
    st32 $a4, $m0, $mzero, 0
  .endif
.endm

.macro fold_half operation
  ld64 $a4:5, $mvertex_base, $mzero, STATE_IDENTITY / 2
  mov $a0:1, $a4:5
  .if lanes == 1
    f16tof32 $a4, $a4
    mov $a0, $a4
    repeat_bundles 2
    { ldb16step $a2, $mzero, $m6+=, $m7; f32\operation $a4, $a4, $a0 }
    { nop; f16tof32 $a0, $a2 }
    f32\operation $a4, $a4, $a0
    st32 $a4, $m0, $mzero, 0
  .else
    repeat_bundles 1
    .ifc \operation, add
      { ld64step $a0:1, $mzero, $m6+=, $m7; f16v4acc $a0:1 }
      f16v4acc $a0:1
      f32v2gina $a4:5, $azeros, 0
      f32v2gina $a6:7, $azeros, 0
    .else
      { ld64step $a0:1, $mzero, $m6+=, $m7; f16v4\operation $a4:5, $a4:5, $a0:1 }
      f16v4\operation $a4:5, $a4:5, $a0:1
      f16v2tof32 $a6:7, $a5
      f16v2tof32 $a4:5, $a4
    .endif
    store_quad \operation
  .endif
.endm

// `flip` maps unsigned order onto signed order. Four bools are summed by counting their bits.
.macro fold_integer operation, load, flip
  ld32 $m9, $mvertex_base, $mzero, STATE_IDENTITY
  .if \flip
    or $m8, $mzero, 0x80000000
    xor $m9, $m9, $m8
  .endif
  repeat_bundles (2 + (\flip || lanes == 4))
  { \load\()step $m10, $mzero, $m6+=, $m7; fnop }
  .if \flip
    { xor $m10, $m10, $m8; fnop }
  .elseif lanes == 4
    { popc $m10, $m10; fnop }
  .endif
  { \operation $m9, $m9, $m10; fnop }
  .if \flip
    xor $m9, $m9, $m8
  .endif
  st32 $m9, $m0, $mzero, 0
.endm

// It borrows five registers, and counts its loads in halves of an element.
.macro fold_wide operation
  spill $m1, 0
  spill $m2, 1
  spill $m3, 2
  spill $m4, 3
  spill $m5, 4
  state $m9, STATE_IDENTITY
  state $m10, STATE_IDENTITY + 1
  shl $m5, $m7, 1
  bri 2f
1:
  ld32 $m2, $m6, $mzero, 1
  ld32step $m1, $mzero, $m6+=, $m5
  wide_\operation $m9, $m10, $m1, $m2, $m4, $m8
2:
  brnzdec $m3, 1b
  st32 $m9, $m0, $mzero, 0
  st32 $m10, $m0, $mzero, 1
  reload $m1, 0
  reload $m2, 1
  reload $m3, 2
  reload $m4, 3
  reload $m5, 4
.endm

// A worker vertex that sums four floats or a few more, in interleaved memory, with as little else as can be.
.macro sum_few length
  { ld32 $m1, $mvertex_base, $mzero, STATE_X; setzi $a0, ZERO_ACCUMULATORS }
  { ld128step $a0:3, $mzero, $m1+=, 1; uput $FP_CLR, $a0 }
  .rept \length / 4 - 1
    { ld128step $a0:3, $mzero, $m1+=, 1; f32v4acc $a0:3 }
  .endr
  { ld32 $m0, $mvertex_base, $mzero, STATE_RESULT; f32v4acc $a0:3 }
  f32v2gina $a4:5, $azeros, 0
  f32v2gina $a6:7, $azeros, 0
  f32v2add $a4:5, $a4:5, $a6:7
  .rept \length % 4
    ld32step $a0, $mzero, $m1+=, 1
    f32add $a4, $a4, $a0
  .endr
  f32add $a4, $a4, $a5
  st32 $a4, $m0, $mzero, 0
  exitz $mzero
.endm

// Sums x * y, or with `difference` (x - y)^2, along rows.
.macro fold_products load, subtract, accumulate, x, y, gap, difference
  ld32 $m8, $mvertex_base, $mzero, STATE_Y_ROW_BYTES
  sub $m8, $m8, $m5
  mul $m8, $m8, $m2
  ld32 $m9, $mvertex_base, $mzero, STATE_X
  sub $m8, $m8, $m9
  { ld32 $m9, $mvertex_base, $mzero, STATE_Y; zero $a0:1 }
  { add $m8, $m8, $m9; zero $a2:3 }
  add $m8, $m8, $m6
  repeat_bundles 2
  .if \difference
    { \load\()step \x, $mzero, $m6+=, 1; \subtract \gap, \x, \y }
    { \load\()step \y, $mzero, $m8+=, 1; \accumulate \gap, \gap }
    \subtract \gap, \x, \y
    \accumulate \gap, \gap
  .else
    { \load\()step \x, $mzero, $m6+=, 1; \accumulate \x, \y }
    { \load\()step \y, $mzero, $m8+=, 1; fnop }
    \accumulate \x, \y
  .endif
  f32v2gina $a4:5, $azeros, 0
  .ifc \load, ldb16
    // The load filled both lanes, so each product counted twice.
    or $a0, $azero, 0x3f000000
    f32mul $a4, $a4, $a0
  .endif
  store_pair add
.endm

.macro fold_float_products difference
  .if lanes == 2
    fold_products ld64, f32v2sub, f32v2mac, $a0:1, $a2:3, $a4:5, \difference
  .else
    fold_products ld32, f32sub, f32mac, $a0, $a2, $a4, \difference
  .endif
.endm

.macro fold_half_products difference
  .if lanes == 4
    fold_products ld64, f16v4sub, f16v4cmac, $a0:1, $a2:3, $a4:5, \difference
  .else
    fold_products ldb16, f16v2sub, f16v2cmac, $a0, $a2, $a4, \difference
  .endif
.endm
