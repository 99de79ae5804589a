// Looks indices up in a block of a table. Each gives a row of 32-bit words: the elements of that
// row if the block has it, and otherwise zeros. The state is struct gather_state of gather.c.

.equ STATE_RESULT, 0
.equ STATE_TABLE, 1
.equ STATE_INDICES, 2
.equ STATE_INDEX_COUNT, 3
.equ STATE_COLUMNS, 4
.equ STATE_FIRST_ROW, 5
.equ STATE_ROWS, 6
.equ STATE_TABLE_ROWS, 7

.macro gather bytes, load
  get $m0, $WSR
  and $m0, $m0, 7
  ld32 $m1, $mvertex_base, $mzero, STATE_RESULT
  ld32 $m2, $mvertex_base, $mzero, STATE_TABLE
  ld32 $m3, $mvertex_base, $mzero, STATE_INDICES
  ld32 $m4, $mvertex_base, $mzero, STATE_INDEX_COUNT
  ld32 $m5, $mvertex_base, $mzero, STATE_COLUMNS
  ld32 $m6, $mvertex_base, $mzero, STATE_FIRST_ROW
  ld32 $m7, $mvertex_base, $mzero, STATE_ROWS
  bri .Ltest
.Lindex:
  ld32 $m8, $m3, $mzero, $m0
  mul $m9, $m0, $m5
  shl $m9, $m9, 2
  add $m0, $m0, __IPU_WORKERS__
  brpos $m8, 1f
  ld32 $m10, $mvertex_base, $mzero, STATE_TABLE_ROWS
  add $m8, $m8, $m10
1:
  sub $m8, $m8, $m6
  cmpult $m10, $m8, $m7
  brz $m10, .Lelsewhere
  mul $m8, $m8, $m5
  mul $m8, $m8, \bytes
  .p2align 3
  { rpt $m5, 1; fnop }
  { \load\()step $m10, $m2, $m8+=, 1; fnop }
  { st32step $m10, $m1, $m9+=, 1; fnop }
  bri .Ltest
  .p2align 3
.Lelsewhere:
  { rpt $m5, 0; fnop }
  { st32step $mzero, $m1, $m9+=, 1; fnop }
.Ltest:
  cmpult $m8, $m0, $m4
  brnz $m8, .Lindex
  exitz $mzero
.endm
