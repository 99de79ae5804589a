// Seeds the workers' generators, and draws on them. The state is struct random_state of random.c.

.equ STATE_RESULT, 0
.equ STATE_SEED, 1     // two words; null for none
.equ STATE_MODIFIER, 2
.equ STATE_STREAM, 3   // of this tile's first worker
.equ STATE_COUNT, 4
.equ STATE_SHARE, 5
.equ STATE_LEAST, 6    // these three have two words
.equ STATE_SPAN, 8     // the largest number that may be added to the least
.equ STATE_MASK, 10    // all ones, as far as the span has bits

.equ SAVED_STATE, 4

// The finaliser of MurmurHash3, with its two factors in $m10 and $m11.
.macro mix word
  shr $m9, \word, 16
  xor \word, \word, $m9
  mul \word, \word, $m10
  shr $m9, \word, 13
  xor \word, \word, $m9
  mul \word, \word, $m11
  shr $m9, \word, 16
  xor \word, \word, $m9
.endm

// Makes the generator's four words from those in $m4 and $m5, the modifier and the stream of the
// worker in $m0. Each is mixed into the next, twice round, so different inputs give different states.
.macro seed_generator
  state $m6, STATE_MODIFIER
  state $m7, STATE_STREAM
  add $m7, $m7, $m0
  ldconst $m10, 0x85ebca6b
  ldconst $m11, 0xc2b2ae35
  setzi $m8, 1
1:
  add $m4, $m4, $m7
  mix $m4
  add $m5, $m5, $m4
  mix $m5
  add $m6, $m6, $m5
  mix $m6
  add $m7, $m7, $m6
  mix $m7
  add $m7, $m7, $m10
  brnzdec $m8, 1b
  spill $m4, 0
  spill $m5, 1
  spill $m6, 2
  spill $m7, 3
  load_generator 0
.endm

.macro load_generator slot
  ld64 $a0:1, $mworker_base, $mzero, \slot / 2
  ld64 $a2:3, $mworker_base, $mzero, \slot / 2 + 1
  uput $PRNG_0_0, $a0
  uput $PRNG_0_1, $a1
  uput $PRNG_1_0, $a2
  uput $PRNG_1_1, $a3
.endm

.macro set_seed
  worker_number $m0
  state $m1, STATE_SEED
  ld32 $m4, $m1, $mzero, 0
  ld32 $m5, $m1, $mzero, 1
  seed_generator
  exitz $mzero
.endm

// A `draw` stores $m2 numbers from $m1 on.

// Between -1/2 and 1/2.
.macro draw_floats bytes
  repeat $m2
  { nop; urand32 $a0 }
  { nop; f32sufromui $a0, $a0 }
  { st32step $a0, $mzero, $m1+=, 1; fnop }
9:
.endm

// Numbers beyond the span are drawn again, so that all are equally likely.
.macro draw_integers bytes
  state $m4, STATE_SPAN
  state $m5, STATE_SPAN + 1
  ld64 $a2:3, $mvertex_base, $mzero, STATE_MASK / 2
  state $m10, STATE_LEAST
  state $m11, STATE_LEAST + 1
  bri .Lnext
.Ldraw:
  urand64 $a0:1
  and64 $a0:1, $a0:1, $a2:3
  atom $m6, $a0
  .if \bytes == 8
    atom $m7, $a1
    wide_less $m8, $m4, $m5, $m6, $m7, $m9, cmpult
    brnz $m8, .Ldraw
    wide_add $m6, $m7, $m10, $m11, $m8, $m9
    st32step $m6, $mzero, $m1+=, 1
    st32step $m7, $mzero, $m1+=, 1
  .else
    cmpult $m8, $m4, $m6
    brnz $m8, .Ldraw
    add $m6, $m6, $m10
    st32step $m6, $mzero, $m1+=, 1
  .endif
.Lnext:
  brnzdec $m2, .Ldraw
.endm

// A generator that was never seeded holds zeros and would give nothing else, so it gets the seed 0.
.macro generate draw, bytes
  worker_number $m0
  uget $a0, $PRNG_0_0
  uget $a1, $PRNG_0_1
  uget $a2, $PRNG_1_0
  uget $a3, $PRNG_1_1
  st64 $a0:1, $mworker_base, $mzero, SAVED_STATE / 2
  st64 $a2:3, $mworker_base, $mzero, SAVED_STATE / 2 + 1
  state $m3, STATE_SEED
  brnz $m3, .Lread_seed
  or64 $a0:1, $a0:1, $a2:3
  or $a0, $a0, $a1
  atom $m4, $a0
  brnz $m4, .Lseeded
  setzi $m5, 0
  bri .Lseed
.Lread_seed:
  ld32 $m4, $m3, $mzero, 0
  ld32 $m5, $m3, $mzero, 1
.Lseed:
  seed_generator
.Lseeded:
  state $m2, STATE_SHARE
  mul $m0, $m0, $m2
  state $m4, STATE_COUNT
  sub $m4, $m4, $m0
  min $m2, $m2, $m4
  max $m2, $m2, 0
  mul $m0, $m0, \bytes
  state $m1, STATE_RESULT
  add $m1, $m1, $m0
  \draw \bytes
  brz $m3, .Ldone
  load_generator SAVED_STATE
.Ldone:
  exitz $mzero
.endm
