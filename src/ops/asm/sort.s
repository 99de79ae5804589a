// Sorting. An item is a key in one signed word, or two, and then a tag: twice the key's position,
// plus the sign of a floating-point key. Items are compared word by word, so no two are equal, and
// a run is padded with items of the largest words. The states are in indexing/sort.c.
//
// `kind` is float, half, signed or unsigned, and `bytes` the size of a key as the user has it.

.macro describe_items bytes
  .set wide, \bytes / 8
  .set item_bytes, 8 + 8 * wide
.endm

// ---- Makes runs: each piece of a row is sorted by insertion, and keeps its first items. ----

.equ RUNS_OUT, 0
.equ RUNS_KEYS, 1
.equ RUNS_FLIP, 2        // all ones to descend
.equ RUNS_PIECES, 3      // in all rows
.equ RUNS_PIECE_SHIFT, 4 // a row has 2 to this power
.equ RUNS_PIECE_KEYS, 5
.equ RUNS_ROW_KEYS, 6
.equ RUNS_RUN_BYTES, 7
.equ RUNS_FIRST_POSITION, 8

// Reads the key at $m1 into $m6, with its low word or its sign in $m7.
.macro read_key kind, bytes, load
  .if wide
    ld32step $m7, $mzero, $m1+=, 1
    ld32step $m6, $mzero, $m1+=, 1
    or $m9, $mzero, 0x80000000
    xor $m7, $m7, $m9
    xor $m7, $m7, $m11
  .else
    \load\()step $m6, $mzero, $m1+=, 1
  .endif
  .set floating, 0
  .ifc \kind, float
    .set floating, 1
    or $m9, $mzero, 0x7f800000
  .endif
  .ifc \kind, half
    .set floating, 1
    setzi $m9, 0x7c00
  .endif
  .if floating
    shrs $m7, $m6, 31
    shl $m6, $m6, 33 - 8 * \bytes
    shr $m6, $m6, 33 - 8 * \bytes
    cmpult $m9, $m9, $m6
    xor $m6, $m6, $m7
    sub $m6, $m6, $m7
    brz $m9, 1f
    // Every NaN becomes the same one.
    setzi $m7, 0
    .if \bytes == 4
      or $m6, $mzero, 0x7fc00000
    .else
      setzi $m6, 0x7e00
    .endif
1:
  .endif
  .ifc \kind, unsigned
    or $m9, $mzero, 0x80000000
    xor $m6, $m6, $m9
  .endif
  xor $m6, $m6, $m11
.endm

// Sets $m9 if the key comes before that of the item at `item`.
.macro precedes item
  ld32 $m9, \item, $mzero, 0
  .if wide
    cmpeq $m10, $m6, $m9
    cmpslt $m9, $m6, $m9
    brz $m10, 1f
    ld32 $m9, \item, $mzero, 1
    cmpslt $m9, $m7, $m9
1:
  .else
    cmpslt $m9, $m6, $m9
  .endif
.endm

// $m0 tag    $m1 keys    $m2 keys left    $m3 the run    $m4 its last item    $m5 its first free one
.macro make_runs kind, bytes, load
  describe_items \bytes
  worker_number $m0
  state $m11, RUNS_FLIP
.Lpiece:
  state $m1, RUNS_PIECES
  cmpult $m1, $m0, $m1
  brz $m1, .Ldone
  spill $m0, 0
  state $m4, RUNS_RUN_BYTES
  mul $m3, $m0, $m4
  state $m5, RUNS_OUT
  add $m3, $m3, $m5
  add $m4, $m4, $m3
  add $m4, $m4, -item_bytes
  mov $m5, $m3
  state $m6, RUNS_PIECE_SHIFT
  shr $m1, $m0, $m6
  shl $m6, $m1, $m6
  sub $m0, $m0, $m6
  state $m2, RUNS_PIECE_KEYS
  mul $m0, $m0, $m2
  state $m6, RUNS_ROW_KEYS
  mul $m1, $m1, $m6
  add $m1, $m1, $m0
  sub $m6, $m6, $m0
  min $m2, $m2, $m6
  max $m2, $m2, 0
  mul $m1, $m1, \bytes
  state $m6, RUNS_KEYS
  add $m1, $m1, $m6
  state $m6, RUNS_FIRST_POSITION
  add $m0, $m0, $m6
  // The tag follows from the count of keys left.
  add $m0, $m0, $m2
  add $m0, $m0, -1
  bri .Lnext_filling

.Lfilling:
  read_key \kind, \bytes, \load
  mov $m8, $m5
  add $m5, $m5, item_bytes
  bri .Lsink
.Lfull:
  read_key \kind, \bytes, \load
  precedes $m4
  brnz $m9, .Lreplace
.Lnext_full:
  brnzdec $m2, .Lfull
  bri .Lpad
.Lreplace:
  mov $m8, $m4
  bri .Lsink

.Lshift:
  ld64 $a0:1, $m8, $mzero, 0
  st64 $a0:1, $m8, $mzero, 1 + wide
  .if wide
    ld64 $a0:1, $m8, $mzero, 1
    st64 $a0:1, $m8, $mzero, 3
  .endif
.Lsink:
  cmpeq $m9, $m8, $m3
  brnz $m9, .Lplace
  add $m8, $m8, -item_bytes
  precedes $m8
  brnz $m9, .Lshift
  add $m8, $m8, item_bytes
.Lplace:
  sub $m9, $m0, $m2
  shl $m9, $m9, 1
  .if floating
    sub $m9, $m9, $m7
  .endif
  st32 $m6, $m8, $mzero, 0
  st32 $m9, $m8, $mzero, 1 + wide
  .if wide
    st32 $m7, $m8, $mzero, 1
    st32 $mzero, $m8, $mzero, 3
  .endif
.Lnext_filling:
  cmpult $m9, $m4, $m5
  brnz $m9, .Lnext_full
  brnzdec $m2, .Lfilling

.Lpad:
  add $m6, $mzero, -1
  shr $m6, $m6, 1
  add $m4, $m4, item_bytes
  sub $m4, $m4, $m5
  shr $m4, $m4, 2
  repeat $m4
  { st32step $m6, $mzero, $m5+=, 1; fnop }
9:
  reload $m0, 0
  add $m0, $m0, WORKERS
  bri .Lpiece
.Ldone:
  exitz $mzero
.endm

// ---- Merges pairs of runs, and keeps a stretch of each result. The workers have equal shares of
// the output, and each finds by bisection where its share starts in the two runs. ----

.equ MERGE_OUT, 0
.equ MERGE_FIRST, 1
.equ MERGE_SECOND, 2     // null if it follows the first
.equ MERGE_RUN, 3
.equ MERGE_BEGIN, 4      // the stretch that is kept
.equ MERGE_END, 5
.equ MERGE_SHARES, 6     // for each worker: first pair, start in it, first output, count

// Goes to one label if the item at `a`, whose first word is in $m6, is less than the one at `b`,
// whose first word is in $m7, and to the other if it is greater. Equal ones fall through.
.macro order a, b, less, greater
  cmpslt $m8, $m6, $m7
  brnz $m8, \less
  cmpslt $m8, $m7, $m6
  brnz $m8, \greater
  .set word, 1
  .rept 1 + wide
    ld32 $m8, \a, $mzero, word
    ld32 $m9, \b, $mzero, word
    cmpslt $m10, $m8, $m9
    brnz $m10, \less
    cmpslt $m10, $m9, $m8
    brnz $m10, \greater
    .set word, word + 1
  .endr
.endm

.macro take from
  .rept 1 + wide
    ld64step $a0:1, $mzero, \from+=, 1
    st64step $a0:1, $mzero, $m0+=, 1
  .endr
.endm

// $m0 output    $m1, $m2 the runs    $m3, $m4 their ends    $m5 items left in this pair
// $m11 items left in later pairs
.macro merge_runs bytes
  describe_items \bytes
  worker_number $m8
  shl $m8, $m8, 4
  ld32 $m1, $mvertex_base, $m8, MERGE_SHARES
  ld32 $m9, $mvertex_base, $m8, MERGE_SHARES + 1
  ld32 $m0, $mvertex_base, $m8, MERGE_SHARES + 2
  ld32 $m11, $mvertex_base, $m8, MERGE_SHARES + 3
  brz $m11, .Ldone
  state $m8, MERGE_OUT
  add $m0, $m0, $m8
  state $m8, MERGE_FIRST
  add $m1, $m1, $m8

  // Everything is in bytes but the counts. $m9 is where the output starts in this pair.
.Lpair:
  state $m10, MERGE_RUN
  add $m3, $m1, $m10
  state $m2, MERGE_SECOND
  cmpeq $m8, $m2, 0
  movz $m2, $m8, $m3
  add $m4, $m2, $m10
  state $m5, MERGE_END
  sub $m5, $m5, $m9
  shr $m5, $m5, 3 + wide
  min $m5, $m5, $m11
  sub $m11, $m11, $m5
  brz $m9, .Lmerge

  // The first run gives between $m1 and $m3 of the earlier items, and $m4 - that is the second's.
  spill $m3, 0
  spill $m4, 1
  spill $m5, 2
  add $m4, $m1, $m2
  add $m4, $m4, $m9
  min $m3, $m9, $m10
  add $m3, $m3, $m1
  sub $m9, $m9, $m10
  max $m9, $m9, 0
  add $m1, $m1, $m9
  add $m4, $m4, -item_bytes
  bri .Lbisect
.Lmore:
  add $m1, $m5, item_bytes
.Lbisect:
  sub $m5, $m3, $m1
  brz $m5, .Lfound
  shr $m5, $m5, 1
  andc $m5, $m5, item_bytes - 1
  add $m5, $m5, $m1
  sub $m2, $m4, $m5
  ld32 $m6, $m5, $mzero, 0
  ld32 $m7, $m2, $mzero, 0
  order $m5, $m2, .Lmore, .Lfewer
.Lfewer:
  mov $m3, $m5
  bri .Lbisect
.Lfound:
  add $m4, $m4, item_bytes
  sub $m2, $m4, $m1
  reload $m3, 0
  reload $m4, 1
  reload $m5, 2

.Lmerge:
  cmpeq $m8, $m1, $m3
  brnz $m8, .Lonly_second
  cmpeq $m8, $m2, $m4
  brnz $m8, .Lrest
  ld32 $m6, $m1, $mzero, 0
  ld32 $m7, $m2, $mzero, 0
  add $m5, $m5, -1
.Lcompare:
  order $m1, $m2, .Lfirst, .Lsecond
.Lsecond:
  take $m2
  cmpeq $m8, $m2, $m4
  brnz $m8, .Lrest
  ld32 $m7, $m2, $mzero, 0
  brnzdec $m5, .Lcompare
  bri .Lnext_pair
.Lfirst:
  take $m1
  cmpeq $m8, $m1, $m3
  brnz $m8, .Lonly_second
  ld32 $m6, $m1, $mzero, 0
  brnzdec $m5, .Lcompare
  bri .Lnext_pair
.Lonly_second:
  mov $m1, $m2
.Lrest:
  shl $m5, $m5, wide
  repeat $m5
  { ld64step $a0:1, $mzero, $m1+=, 1; fnop }
  { st64step $a0:1, $mzero, $m0+=, 1; fnop }
9:
.Lnext_pair:
  mov $m1, $m4
  state $m9, MERGE_BEGIN
  brnz $m11, .Lpair
.Ldone:
  exitz $mzero
.endm

// ---- Turns items back into keys, in whole words, and positions. ----

.equ SPLIT_KEYS, 0
.equ SPLIT_POSITIONS, 1
.equ SPLIT_ITEMS, 2
.equ SPLIT_COUNT, 3
.equ SPLIT_FLIP, 4

.macro split_items kind, bytes, load
  describe_items \bytes
  worker_number $m0
  state $m1, SPLIT_KEYS
  state $m2, SPLIT_POSITIONS
  state $m3, SPLIT_ITEMS
  state $m4, SPLIT_COUNT
  state $m11, SPLIT_FLIP
  or $m10, $mzero, 0x80000000
  bri .Ltest
.Litem:
  mul $m5, $m0, item_bytes
  ld32 $m6, $m3, $m5, 0
  ld32 $m8, $m3, $m5, 1 + wide
  xor $m6, $m6, $m11
  .ifc \kind, unsigned
    xor $m6, $m6, $m10
  .else
    .ifnc \kind, signed
      abs $m6, $m6
      and $m7, $m8, 1
      shl $m7, $m7, 8 * \bytes - 1
      or $m6, $m6, $m7
    .endif
  .endif
  shr $m8, $m8, 1
  stm32 $m8, $m2, $m0
  .if wide
    ld32 $m7, $m3, $m5, 1
    xor $m7, $m7, $m11
    xor $m7, $m7, $m10
    shl $m5, $m0, 3
    st32 $m7, $m1, $m5, 0
    st32 $m6, $m1, $m5, 1
  .else
    stm32 $m6, $m1, $m0
  .endif
  add $m0, $m0, WORKERS
.Ltest:
  cmpult $m5, $m0, $m4
  brnz $m5, .Litem
  exitz $mzero
.endm
