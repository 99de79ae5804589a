// C = A B in half precision on the AMP. Every tile has all of A and 16 columns of B and of C.
//
// The AMP holds a 16 x 16 block of B. A pass streams 16 columns of A through it and adds the
// products to C: four instructions, and 256 multiply-adds, for each row.

.equ ROWS, 1152 // a multiple of the workers
.equ DEPTH, 48  // a multiple of 48
.equ WORKER_ROWS, ROWS / __IPU_WORKERS__
.if ROWS % __IPU_WORKERS__ || DEPTH * 4 % __IPU_WORKERS__
  .error "the workers must share the rows and the depth evenly"
.endif

// The assembler makes up A: pseudo-random numbers of either sign between 0.5 and 2.
.data
.p2align 3
.global a
a:
.set seed, 1
.rept ROWS * DEPTH / 2
  .set seed, (seed * 48271) % 2147483647
  .long ((seed << 1) & 0x87ff87ff) | 0x38003800
.endr

// 128-bit loads need interleaved memory. So does loading and storing C in one instruction.
.section .bss.interleaved, "aw", @nobits
.p2align 4
.global b, c
b: .zero DEPTH * 16 * 2 // [DEPTH / 16][column][16 of the depth]
c: .zero ROWS * 16 * 2  // [row][column]
tile: .zero 4

.text
.supervisor
.global _start
_start:
  get $m0, $TILE_ID
  setzi $m1, tile
  setzi $m2, b
  setzi $m3, make_b
  setzi $m4, pass
  setzi $m5, DEPTH / 16 - 1
  setzi $m6, a
  put $CCCSLOAD, $m2
  st32 $m0, $m1, $mzero, 0
  runall $m3, $m1, 0
next_pass:
  sync 2 // the workers have finished
  // Pairs of columns go to the AMP's two sets of units by turns.
  .irp unit, 0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15
    ld128putcs 4 * \unit
    ld128putcs 4 * \unit + 2
  .endr
  runall $m4, $m6, 0
  add $m6, $m6, 32
  brnzdec $m5, next_pass
  sync 2
  br $lr

// Each worker draws its share of the tile's B, between -0.5 and 0.5, from its own generator.
.worker
.p2align 3
make_b:
  get $m0, $WSR
  and $m0, $m0, 7
  ld32 $m1, $mvertex_base, $mzero, 0
  mul $m1, $m1, __IPU_WORKERS__
  add $m1, $m1, $m0
  mul $m1, $m1, 25173
  st32 $m1, $mworker_base, $mzero, 0
  ld32 $a0, $mworker_base, $mzero, 0
  { mul $m1, $m0, DEPTH * 32 / __IPU_WORKERS__; uput $PRNG_SEED, $a0 }
  { setzi $m2, b; urand64 $a0:1 }
  { rpt DEPTH * 4 / __IPU_WORKERS__, 1; urand64 $a0:1 }
  { nop; f16v4sufromui $a2:3, $a0:1 }
  { st64step $a2:3, $m2, $m1+=, 1; urand64 $a0:1 }

  // A worker's registers last until it is run again.
  mul $m3, $m0, WORKER_ROWS * 32
  setzi $m2, c
  add $m3, $m3, $m2
  setzi $m2, WORKER_ROWS * DEPTH * 2
  mul $m2, $m2, $m0
  setzi $m4, DEPTH / 4 - 3
  exitz $mzero

// How a pace instruction moves A's pointer. C's two pointers always move on by one word.
.equ NEXT_WORD, 0
.equ NEXT_ROW, 1 // by the first field of $m4
.equ STAY, 2     // by the second, which is 0

// Four engines, and the phase: which four of the 16 columns of A.
.equ P0, 48
.equ P1, 49
.equ P2, 50
.equ P3, 51

// A row's sums enter the AMP one row before its A does, and leave one row after. They are stored
// two instructions later, which puts the load and the store of C in different banks.
.p2align 3
pass:
  add $m0, $m2, $mvertex_base
  tapack $m0:1, $m0, $m3, $m3
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, STAY; fnop }
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, STAY; f16v4hihov4amp $a4:5, $azeros, $a2:3, P0 }
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, STAY; f16v4hihov4amp $a6:7, $azeros, $a2:3, P1 }
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, STAY; f16v4hihov4amp $a4:5, $azeros, $a2:3, P2 }
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $azeros, $a2:3, P3 }
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a4:5, $a0:1, $a2:3, P0 }
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $a0:1, $a2:3, P1 }
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, NEXT_ROW; f16v4hihov4amp $a4:5, $a0:1, $a2:3, P2 }
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $a0:1, $a2:3, P3 }
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a4:5, $a0:1, $a2:3, P0 }
  { ld2x64pace $a0:1, $a2:3, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $a0:1, $a2:3, P1 }

  { rpt WORKER_ROWS - 3, 3; fnop }
  { ld2xst64pace $a0:3, $a4:5, $m0:1+=, $m4, NEXT_ROW; f16v4hihov4amp $a4:5, $a0:1, $a2:3, P2 }
  { ld2xst64pace $a0:3, $a6:7, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $a0:1, $a2:3, P3 }
  { ld2xst64pace $a0:3, $a4:5, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a4:5, $a0:1, $a2:3, P0 }
  { ld2xst64pace $a0:3, $a6:7, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $a0:1, $a2:3, P1 }

  { ld2xst64pace $a0:3, $a4:5, $m0:1+=, $m4, NEXT_ROW; f16v4hihov4amp $a4:5, $a0:1, $a2:3, P2 }
  { ldst64pace $a0:1, $a6:7, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $a0:1, $a2:3, P3 }
  { ldst64pace $a0:1, $a4:5, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a4:5, $a0:1, $azeros, P0 }
  { ldst64pace $a0:1, $a6:7, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $a0:1, $azeros, P1 }
  { ldst64pace $a0:1, $a4:5, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a4:5, $a0:1, $azeros, P2 }
  { st64pace $a6:7, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $a0:1, $azeros, P3 }
  { st64pace $a4:5, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a4:5, $azeros, $azeros, P0 }
  { st64pace $a6:7, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $azeros, $azeros, P1 }
  { st64pace $a4:5, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a4:5, $azeros, $azeros, P2 }
  { st64pace $a6:7, $m0:1+=, $m4, NEXT_WORD; f16v4hihov4amp $a6:7, $azeros, $azeros, P3 }
  st64pace $a4:5, $m0:1+=, $m4, NEXT_WORD
  st64pace $a6:7, $m0:1+=, $m4, NEXT_WORD
  exitz $mzero
