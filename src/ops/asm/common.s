// Macros that the kernels share. kernel_codelet includes this file.

.equ WORKERS, __IPU_WORKERS__
.equ WORKER_MASK, 7
.equ ZERO_ACCUMULATORS, 8

.macro worker_number to
  get \to, $WSR
  and \to, \to, WORKER_MASK
.endm

// Word `index` of the vertex's state.
.macro state to, index
  ld32 \to, $mvertex_base, $mzero, \index
.endm

// The 256 bytes that each worker has to itself.
.macro spill from, slot
  st32 \from, $mworker_base, $mzero, \slot
.endm

.macro reload to, slot
  ld32 \to, $mworker_base, $mzero, \slot
.endm

// Repeats the bundles from here to the label 9.
.macro repeat count
  .p2align 3
  { rpt \count, (9f - 8f) / 8 - 1; fnop }
8:
.endm

// 64-bit integers in two registers. Each macro combines x into the first pair, and may change x and
// the two temporaries.

.macro wide_add low, high, x_low, x_high, t, u
  add \low, \low, \x_low
  cmpult \t, \low, \x_low
  add \high, \high, \x_high
  add \high, \high, \t
.endm

.macro wide_less result, low, high, x_low, x_high, t, compare
  cmpult \result, \low, \x_low
  cmpeq \t, \high, \x_high
  and \result, \result, \t
  \compare \t, \high, \x_high
  or \result, \result, \t
.endm

.macro wide_min low, high, x_low, x_high, t, u, compare=cmpslt
  wide_less \t, \x_low, \x_high, \low, \high, \u, \compare
  movz \low, \t, \x_low
  movz \high, \t, \x_high
.endm

.macro wide_max low, high, x_low, x_high, t, u, compare=cmpslt
  wide_less \t, \low, \high, \x_low, \x_high, \u, \compare
  movz \low, \t, \x_low
  movz \high, \t, \x_high
.endm

.macro wide_unsigned_min operands:vararg
  wide_min \operands, cmpult
.endm

.macro wide_unsigned_max operands:vararg
  wide_max \operands, cmpult
.endm

// The upper word of low * x_low is put together from products of 16 bits.
.macro wide_mul low, high, x_low, x_high, t, u
  mul \high, \high, \x_low
  mul \x_high, \x_high, \low
  add \high, \high, \x_high
  shr \t, \low, 16
  shr \u, \x_low, 16
  mul \x_high, \t, \u
  add \high, \high, \x_high
  sort4x16lo \x_high, \x_low, $mzero
  mul \t, \t, \x_high
  mul \x_low, \x_low, \low
  sort4x16lo \low, \low, $mzero
  mul \u, \u, \low
  mul \low, \low, \x_high
  shr \low, \low, 16
  add \t, \t, \low
  shr \low, \t, 16
  add \high, \high, \low
  sort4x16lo \t, \t, $mzero
  add \u, \u, \t
  shr \u, \u, 16
  add \high, \high, \u
  mov \low, \x_low
.endm
