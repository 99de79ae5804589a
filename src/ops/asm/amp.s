// A tile's part of a matrix product: partials[rows][columns] = x[rows][depth] * weights.
//
// A pass loads one block of weights (32 bytes of depth for 8 or 16 columns) and streams every row
// through the AMP; each worker has an equal share of the rows. The workers keep their pointers in
// registers from pass to pass. The state is struct amp_state of matmul.c.

.equ STATE_X, 0
.equ STATE_WEIGHTS, 1
.equ STATE_PARTIALS, 2
.equ STATE_PASSES, 3
.equ STATE_STEADY_ROWS, 4
.equ STATE_STRIDES, 5
.equ STATE_X_SHARE, 6
.equ STATE_PARTIALS_SHARE, 7
.equ STATE_INNER_LAST, 8
.equ STATE_X_INNER, 9
.equ STATE_PARTIALS_INNER, 10
.equ STATE_X_OUTER, 11
.equ STATE_PARTIALS_OUTER, 12

// Selectors of the pace instructions: one word on, or a field of the stride register.
.equ NEXT_WORD, 0
.equ NEXT_X_ROW, 1
.equ NEXT_PARTIALS_ROW, 2
.equ STAY, 3

.equ ALL_ENGINES, 48
.equ SYNC_WORKERS, 2

// The accesses of the bundle that holds AMP instruction `step`. It loads the x of the next step and
// the partials of one row later, and stores the result that is two steps old: that lag keeps the
// load and the store of partials in different banks.
.macro move_data result
  .set x_phase, (step + 1 + 2 * phases) % phases
  .set x_pace, NEXT_WORD
  .if step < -1 || (phases == 8 && x_phase % 2 == 0)
    .set x_pace, STAY
  .elseif x_phase == phases - 1
    .set x_pace, NEXT_X_ROW
  .endif
  .set load_pace, NEXT_WORD
  .if x_phase == phases - 1
    .set load_pace, NEXT_PARTIALS_ROW
  .endif
  .set store_pace, NEXT_WORD
  .if (step - 2 + 2 * phases) % phases == phases - 1
    .set store_pace, NEXT_PARTIALS_ROW
  .endif

  .if step < phases + 2
    .if accumulate
      ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, x_pace | (load_pace << 2)
    .else
      // There are no partials to load yet, and no pace instruction for a lone load. The store goes
      // to this worker's first result, which is written again later.
      ldst64pace $a0:1, $azeros, $m0:1+=, $m4, x_pace | (STAY << 2)
    .endif
  .elseif accumulate && step < 3 * phases - 1
    ld2xst64pace $a0:3, \result, $m0:1+=, $m4, x_pace | (load_pace << 2) | (store_pace << 4)
  .elseif step < 4 * phases - 1
    ldst64pace $a0:1, \result, $m0:1+=, $m4, x_pace | (store_pace << 2)
  .else
    st64pace \result, $m0:1+=, $m4, store_pace
  .endif
.endm

// Zeros follow the last row in, so a pass leaves the accumulators clear for the next.
.macro multiply instruction, result, x, no_x
  .set phase, (step + 2 * phases) % phases
  .set has_partials, accumulate && step < 3 * phases
  .if step < -phases * accumulate || step >= 5 * phases
    fnop
  .elseif step < 0
    \instruction \result, \no_x, $a2:3, ALL_ENGINES + phase
  .elseif has_partials
    \instruction \result, \x, $a2:3, ALL_ENGINES + phase
  .elseif step < 4 * phases
    \instruction \result, \x, $azeros, ALL_ENGINES + phase
  .else
    \instruction \result, \no_x, $azeros, ALL_ENGINES + phase
  .endif
.endm

.macro bundle instruction, result, float_x
  {
    move_data \result
    .if phases == 8
      multiply \instruction, \result, \float_x, $azero
    .else
      multiply \instruction, \result, $a0:1, $azeros
    .endif
  }
.endm

.macro bundles instruction, count
  .rept \count
    .if step & 1
      bundle \instruction, $a6:7, $a1
    .else
      bundle \instruction, $a4:5, $a0
    .endif
    .set step, step + 1
  .endr
.endm

// Steps are counted as if there were four rows. Three fill and drain the pipeline, and the rpt body
// stands for each of the others.
.macro stream_rows instruction, adds_to_partials
  .set accumulate, \adds_to_partials
  .set step, -1 - phases * accumulate
  bundles \instruction, (phases + 2 - step)
  { rpt $m5, phases - 1; fnop }
  bundles \instruction, (4 * phases)

  add $m2, $m2, $m7
  add $m3, $m3, $m8
  brnzdec $m6, 1f
  ld32 $m6, $mvertex_base, $mzero, STATE_INNER_LAST
  add $m2, $m2, $m10
  add $m3, $m3, $m11
1:
  exitz $mzero
.endm

// Column c of 16 belongs to a unit of the first or second set by turns, two columns at a time.
.macro load_weights columns
  .set column, 0
  .rept \columns
    .set unit, column
    .if \columns == 16
      .set unit, 8 * ((column >> 1) & 1) + 2 * (column >> 2) + (column & 1)
    .endif
    ld128putcs 4 * unit
    ld128putcs 4 * unit + 2
    .set column, column + 1
  .endr
.endm

.macro amp_product instruction, phase_count, columns
  .set phases, \phase_count
  setzi $m1, .Lstart
  ld32 $m2, $m0, $mzero, STATE_WEIGHTS
  ld32 $m3, $m0, $mzero, STATE_PASSES
  setzi $m4, .Lpass
  put $CCCSLOAD, $m2
  add $m3, $m3, -1
  runall $m1, $m0, 0
.Lnext_pass:
  sync SYNC_WORKERS
  load_weights \columns
  runall $m4, $m0, 0
  brnzdec $m3, .Lnext_pass
  sync SYNC_WORKERS
  br $lr

  .worker
.Lstart:
  { get $m0, $WSR; setzi $a0, ZERO_ACCUMULATORS }
  { and $m0, $m0, 7; uput $FP_CLR, $a0 }
  ld32 $m2, $mvertex_base, $mzero, STATE_X
  ld32 $m1, $mvertex_base, $mzero, STATE_X_SHARE
  mul $m1, $m1, $m0
  add $m2, $m2, $m1
  mov $m9, $m2
  ld32 $m3, $mvertex_base, $mzero, STATE_PARTIALS
  ld32 $m1, $mvertex_base, $mzero, STATE_PARTIALS_SHARE
  mul $m1, $m1, $m0
  add $m3, $m3, $m1
  ld32 $m4, $mvertex_base, $mzero, STATE_STRIDES
  ld32 $m5, $mvertex_base, $mzero, STATE_STEADY_ROWS
  ld32 $m6, $mvertex_base, $mzero, STATE_INNER_LAST
  ld32 $m7, $mvertex_base, $mzero, STATE_X_INNER
  ld32 $m8, $mvertex_base, $mzero, STATE_PARTIALS_INNER
  ld32 $m10, $mvertex_base, $mzero, STATE_X_OUTER
  ld32 $m11, $mvertex_base, $mzero, STATE_PARTIALS_OUTER
  exitz $mzero

  .p2align 3
.Lpass:
  cmpeq $m0, $m2, $m9
  brnz $m0, .Lfirst_depth
  { tapack $m0:1, $m2, $m3, $m3; fnop }
  stream_rows \instruction, 1

  .p2align 3
.Lfirst_depth:
  { tapack $m0:1, $m2, $m3, $m3; fnop }
  stream_rows \instruction, 0
.endm
