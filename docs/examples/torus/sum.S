// An all-reduce of int32 arrays over 9,216 = 2^10 * 3 * 3 chips, in twelve exchanges.
//
// Before turn_N, chip c holds the sum of the N chips up to c, counting round. The exchange brings it
// the sum of the N chips before those, and in the last two turns also that of the N before them.

#define WORDS 16

        .text
        .supervisor
        .globl _start
_start:
        mov    $m4, $lr
        setzi  $m5, add_up
        setzi  $m6, sum
.irp chips, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 3072
        call   $lr, turn_\chips
        runall $m5, $m6, 0
.endr
        sync   2
        br     $m4

// A worker takes every sixth word.
        .worker
add_up:
        get    $m0, $WSR
        and    $m0, $m0, 7
        setzi  $m4, second
        setzi  $m5, third
1:      ld32   $m1, $mvertex_base, $mzero, $m0
        ld32   $m2, $m4, $mzero, $m0
        ld32   $m3, $m5, $mzero, $m0
        add    $m1, $m1, $m2
        add    $m1, $m1, $m3
        stm32  $m1, $mvertex_base, $m0
        add    $m0, $m0, __IPU_WORKERS__
        cmpult $m1, $m0, WORDS
        brnz   $m1, 1b
        exitz  $mzero

        .bss
        .balign 8
sum:    .space 4 * WORDS
second: .space 4 * WORDS
third:  .space 4 * WORDS
