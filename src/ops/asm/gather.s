// Looks indices up in a block of a table. Each gives that row if the block has it, and otherwise
// zeros. A row is copied in units of `bytes`; one of less than a word is widened to a word. The
// state is struct gather_state of indexing/gather.c.

.equ STATE_RESULT, 0
.equ STATE_TABLE, 1
.equ STATE_INDICES, 2
.equ STATE_INDEX_COUNT, 3
.equ STATE_UNITS, 4        // of a row of the table
.equ STATE_RESULT_BYTES, 5 // of a row of the result, which may be longer
.equ STATE_FIRST_ROW, 6
.equ STATE_ROWS, 7
.equ STATE_SHARE, 8        // indices for each worker

.macro gather bytes, load
  worker_number $m0
  state $m4, STATE_SHARE
  mul $m0, $m0, $m4
  state $m8, STATE_INDEX_COUNT
  sub $m8, $m8, $m0
  min $m4, $m4, $m8
  max $m4, $m4, 0
  state $m3, STATE_INDICES
  shl $m8, $m0, 2
  add $m3, $m3, $m8
  state $m11, STATE_RESULT_BYTES
  mul $m0, $m0, $m11
  state $m1, STATE_RESULT
  add $m1, $m1, $m0

  // This worker's rows are cleared first, so that a miss costs little.
  mul $m8, $m4, $m11
  shr $m8, $m8, 2 + \bytes / 8
  mov $m9, $m1
  repeat $m8
  .if \bytes == 8
    { st64step $azeros, $mzero, $m9+=, 1; fnop }
  .else
    { st32step $mzero, $mzero, $m9+=, 1; fnop }
  .endif
9:
  state $m2, STATE_TABLE
  state $m5, STATE_UNITS
  state $m6, STATE_FIRST_ROW
  state $m7, STATE_ROWS
  add $m0, $m4, -1
  bri .Lnext
.Lindex:
  ld32step $m8, $mzero, $m3+=, 1
  sub $m8, $m8, $m6
  cmpult $m10, $m8, $m7
  brnz $m10, .Lhit
.Lnext:
  brnzdec $m4, .Lindex
  exitz $mzero

.Lhit:
  mul $m8, $m8, $m5
  mul $m8, $m8, \bytes
  sub $m9, $m0, $m4
  mul $m9, $m9, $m11
  repeat $m5
  .if \bytes == 8
    { ld64step $a0:1, $m2, $m8+=, 1; fnop }
    { st64step $a0:1, $m1, $m9+=, 1; fnop }
  .else
    { \load\()step $m10, $m2, $m8+=, 1; fnop }
    { st32step $m10, $m1, $m9+=, 1; fnop }
  .endif
9:
  bri .Lnext
.endm
