// Turns floats or halves into the floats [positions][channels] that a depthwise convolution reads.
// A segment is two channels of a line. The state is struct interleave_state of nn/depthwise.c.

.equ STATE_TO, 0
.equ STATE_FROM, 1
.equ STATE_CHANNEL_BYTES, 2 // in the source
.equ STATE_FROM_STEP, 3
.equ STATE_TO_STEP, 4
.equ STATE_LISTS, 5

.macro interleave bytes
  worker_number $m0
  add $m0, $m0, STATE_LISTS
  ld32 $m0, $mvertex_base, $mzero, $m0
  add $m0, $m0, $mvertex_base
  state $m1, STATE_TO
  state $m2, STATE_FROM
  state $m3, STATE_CHANNEL_BYTES
  add $m3, $m3, $m2
  state $m4, STATE_FROM_STEP
  state $m5, STATE_TO_STEP
  bri .Ltest
.Lsegment:
  ldz16step $m7, $mzero, $m0+=, 2
  ldz16step $m8, $mzero, $m0+=, 1
  repeat $m6
  .if \bytes == 4
    { ld32 $a1, $m3, $m7, 0; fnop }
    { ld32step $a0, $m2, $m7+=, $m4; fnop }
  .else
    { ldb16 $a1, $m3, $m7, 0; fnop }
    { ldb16step $a0, $m2, $m7+=, $m4; f16tof32 $a1, $a1 }
    { nop; f16tof32 $a0, $a0 }
  .endif
  { st64step $a0:1, $m1, $m8+=, $m5; fnop }
9:
.Ltest:
  ldz16step $m6, $mzero, $m0+=, 1
  brnz $m6, .Lsegment
  exitz $mzero
.endm
