// Combines rows of updates into the rows of a block of a table that their indices name. No two
// workers touch one row: each has its own rows, or its own copy of the block and its own updates.
// The state is struct scatter_state of indexing/scatter.c.
//
// `apply` is one of the apply_ macros with its arguments. It combines a unit from $m1 into the one
// at $m0, moves both on, and may change $m6 to $m11.

.equ STATE_TABLE, 0
.equ STATE_UPDATES, 1
.equ STATE_INDICES, 2
.equ STATE_UNITS, 3        // of a row of the updates
.equ STATE_TABLE_BYTES, 4  // of a row
.equ STATE_UPDATE_BYTES, 5
.equ STATE_IDENTITY, 6
.equ STATE_SHARES, 8       // for each worker: struct scatter_share

.equ SHARE_BYTES, 20
.equ SHARE_TABLE, 0
.equ SHARE_FIRST_ROW, 1
.equ SHARE_ROWS, 2
.equ SHARE_FIRST_INDEX, 3
.equ SHARE_INDICES, 4

.macro apply_replace bytes
  .if \bytes == 8
    ld64step $a0:1, $mzero, $m1+=, 1
    st64step $a0:1, $mzero, $m0+=, 1
  .else
    ld32step $a0, $mzero, $m1+=, 1
    st32step $a0, $mzero, $m0+=, 1
  .endif
.endm

.macro apply_floating instruction, bytes
  .if \bytes == 8
    ld64step $a0:1, $mzero, $m1+=, 1
    ld64 $a2:3, $m0, $mzero, 0
    \instruction $a0:1, $a2:3, $a0:1
    st64step $a0:1, $mzero, $m0+=, 1
  .else
    ld32step $a0, $mzero, $m1+=, 1
    ld32 $a2, $m0, $mzero, 0
    \instruction $a0, $a2, $a0
    st32step $a0, $mzero, $m0+=, 1
  .endif
.endm

.macro unsigned_min to, x, y
  cmpult $m8, \y, \x
  movz \to, $m8, \y
.endm

.macro unsigned_max to, x, y
  cmpult $m8, \x, \y
  movz \to, $m8, \y
.endm

.macro apply_integer operation
  ld32step $m7, $mzero, $m1+=, 1
  ld32 $m6, $m0, $mzero, 0
  \operation $m6, $m6, $m7
  st32step $m6, $mzero, $m0+=, 1
.endm

.macro apply_count
  ld32 $m6, $m0, $mzero, 0
  add $m6, $m6, 1
  st32 $m6, $m0, $mzero, 0
.endm

// The update is `wide` too, or else a `signed` or `unsigned` word.
.macro apply_wide operation, update
  ld32step $m8, $mzero, $m1+=, 1
  .ifc \update, wide
    ld32step $m9, $mzero, $m1+=, 1
  .endif
  .ifc \update, signed
    shrs $m9, $m8, 31
  .endif
  .ifc \update, unsigned
    setzi $m9, 0
  .endif
  ld32 $m6, $m0, $mzero, 0
  ld32 $m7, $m0, $mzero, 1
  wide_\operation $m6, $m7, $m8, $m9, $m10, $m11
  st32step $m6, $mzero, $m0+=, 1
  st32step $m7, $mzero, $m0+=, 1
.endm

// $m2 indices    $m3 how many are left    $m4 the first row    $m5 rows
// With `fills`, the table starts as the identity. With `single`, a row is one unit.
.macro scatter fills, single, apply:vararg
  worker_number $m8
  mul $m8, $m8, SHARE_BYTES
  ld32 $m0, $mvertex_base, $m8, STATE_SHARES + SHARE_TABLE
  ld32 $m4, $mvertex_base, $m8, STATE_SHARES + SHARE_FIRST_ROW
  ld32 $m5, $mvertex_base, $m8, STATE_SHARES + SHARE_ROWS
  ld32 $m1, $mvertex_base, $m8, STATE_SHARES + SHARE_FIRST_INDEX
  ld32 $m3, $mvertex_base, $m8, STATE_SHARES + SHARE_INDICES
  state $m6, STATE_TABLE
  add $m0, $m0, $m6
  spill $m0, 0
  state $m2, STATE_INDICES
  shl $m6, $m1, 2
  add $m2, $m2, $m6
  // The update of the last index, from which the count of those left leads back.
  add $m1, $m1, $m3
  add $m1, $m1, -1
  state $m6, STATE_UPDATE_BYTES
  mul $m1, $m1, $m6
  state $m6, STATE_UPDATES
  add $m1, $m1, $m6
  spill $m1, 1

  .if \fills
    state $m6, STATE_TABLE_BYTES
    mul $m6, $m6, $m5
    ld64 $a0:1, $mvertex_base, $mzero, STATE_IDENTITY / 2
    and $m7, $m0, 4
    min $m7, $m7, $m6
    brz $m7, 1f
    st32step $a0, $mzero, $m0+=, 1
    sub $m6, $m6, $m7
1:
    shr $m7, $m6, 3
    repeat $m7
    { st64step $a0:1, $mzero, $m0+=, 1; fnop }
9:
    and $m6, $m6, 4
    brz $m6, .Lnext
    st32 $a0, $m0, $mzero, 0
  .endif
  bri .Lnext

.Lindex:
  ld32step $m0, $mzero, $m2+=, 1
  sub $m0, $m0, $m4
  cmpult $m6, $m0, $m5
  brnz $m6, .Lhit
.Lnext:
  brnzdec $m3, .Lindex
  exitz $mzero

.Lhit:
  state $m6, STATE_TABLE_BYTES
  mul $m0, $m0, $m6
  reload $m6, 0
  add $m0, $m0, $m6
  state $m6, STATE_UPDATE_BYTES
  mul $m6, $m6, $m3
  reload $m1, 1
  sub $m1, $m1, $m6
  .if \single
    \apply
  .else
    spill $m3, 2
    state $m3, STATE_UNITS
    add $m3, $m3, -1
.Lunit:
    \apply
    brnzdec $m3, .Lunit
    reload $m3, 2
  .endif
  brnzdec $m3, .Lindex
  exitz $mzero
.endm
