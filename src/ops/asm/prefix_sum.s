// Running totals along the middle axis of x[slabs][length][inner]. The workers take the lines by
// turns. The state is struct prefix_state of indexing/prefix_sum.c.

.equ STATE_RESULT, 0
.equ STATE_X, 1
.equ STATE_STARTS, 2 // [slabs][inner], or null for zeros
.equ STATE_SLABS, 3
.equ STATE_LENGTH, 4
.equ STATE_INNER, 5
.equ STATE_FIRST, 6  // bytes into a line
.equ STATE_STEP, 7   // words

// The total is in $a0, or in $m8 and $m9. $m5 and $m6 point into the result and x.
.macro store_total kind
  .ifc \kind, float
    { st32step $a0, $mzero, $m5+=, $m7; fnop }
  .else
    .ifc \kind, wide
      { st32 $m9, $m5, $mzero, 1; fnop }
    .endif
    { stm32step $m8, $m5+=, $m7; fnop }
  .endif
.endm

.macro add_element kind
  .ifc \kind, float
    { ld32step $a1, $mzero, $m6+=, $m7; fnop }
    { nop; f32add $a0, $a0, $a1 }
  .else
    .ifc \kind, wide
      { ld32 $m10, $m6, $mzero, 1; fnop }
      { add $m9, $m9, $m10; fnop }
    .endif
    { ld32step $m10, $mzero, $m6+=, $m7; fnop }
    { add $m8, $m8, $m10; fnop }
    .ifc \kind, wide
      { cmpult $m10, $m8, $m10; fnop }
      { add $m9, $m9, $m10; fnop }
    .endif
  .endif
.endm

// $m0 the line within its slab    $m1 the slab    $m2 inner    $m3 length    $m4 slabs
.macro prefix_sum kind, bytes, exclusive
  worker_number $m0
  setzi $m1, 0
  state $m2, STATE_INNER
  state $m3, STATE_LENGTH
  state $m4, STATE_SLABS
  state $m7, STATE_STEP
  bri .Ltest
.Lline:
  mul $m10, $m1, $m2
  { setzi $m8, 0; setzi $a0, 0 }
  setzi $m9, 0
  state $m11, STATE_STARTS
  brz $m11, 1f
  add $m5, $m10, $m0
  mul $m5, $m5, \bytes
  ld32 $a0, $m11, $m5, 0
  ld32 $m8, $m11, $m5, 0
  ld32 $m9, $m11, $m5, \bytes / 8
1:
  mul $m10, $m10, $m3
  add $m10, $m10, $m0
  mul $m10, $m10, \bytes
  state $m5, STATE_FIRST
  add $m10, $m10, $m5
  state $m5, STATE_RESULT
  state $m6, STATE_X
  add $m5, $m5, $m10
  add $m6, $m6, $m10
  repeat $m3
  .if \exclusive
    store_total \kind
    add_element \kind
  .else
    add_element \kind
    store_total \kind
  .endif
9:
  add $m0, $m0, WORKERS
.Ltest:
  cmpult $m10, $m0, $m2
  brnz $m10, .Lline
  sub $m0, $m0, $m2
  add $m1, $m1, 1
  cmpult $m10, $m1, $m4
  brnz $m10, .Ltest
  exitz $mzero
.endm
