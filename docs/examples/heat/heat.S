// Heat diffusion on a grid of float32 cells. Each of STEPS steps replaces every cell by
//
//     0.2f * ((((west + east) + north) + south) + centre)
//
// with zeros beyond the grid's edges. A tile holds ROWS rows of COLUMNS cells, between a copy of
// the row above and one of the row below, which an exchange refreshes before each step. Even steps
// read one buffer and write the other, and odd steps go back.

#if COLUMNS % 2 || COLUMNS < 4 || ROWS < 1 || STEPS < 1
#error "COLUMNS must be even and at least 4; ROWS and STEPS must be at least 1"
#endif

#define ROW_BYTES (4 * COLUMNS)
#define ONE_FIFTH 0x3e4ccccd

// The supervisor. An exchange routine may change $m0 to $m3.
#define halt       m4
#define steps_left m5
#define kernel     m6

        .text
        .supervisor
        .globl _start
        .type  _start, @function
_start:
        mov    $halt, $lr
        setzi  $steps_left, STEPS
        setzi  $kernel, diffuse
1:      call   $lr, halo_even
        setzi  $m0, even_step
        add    $steps_left, $steps_left, -1
        runall $kernel, $m0, 0
        brz    $steps_left, 2f
        call   $lr, halo_odd
        setzi  $m0, odd_step
        add    $steps_left, $steps_left, -1
        runall $kernel, $m0, 0
        brnz   $steps_left, 1b
2:      sync   2
        br     $halt
        .size  _start, . - _start

// The workers take the rows in turn, two cells at a time.
#define row    m0
#define above  m1 // the address of the row above the tile's first
#define out    m2
#define at     m3 // the offset in bytes of the pair of cells
#define more   m4
#define centre a0:1
#define sum    a2:3
#define other  a4:5
#define west   a6

// With the first cell's west + east in $a2 and the second's east in $a3, finishes the pair.
.macro finish_pair
        { ld64     $other, $above, $at, 0;                f32add   $a3, $a0, $a3 }
        { ld64     $other, $above, $at, COLUMNS;          f32v2add $sum, $sum, $other }
        { ld32     $west, $above, $at, COLUMNS + 1;       f32v2add $sum, $sum, $other }
        { ld64     $centre, $above, $at, COLUMNS / 2 + 1; f32v2add $sum, $sum, $centre }
        { nop;                                            f32v2mul $sum, $a7:B, $sum }
        { st64step $sum, $out, $at+=, 1;                  fnop }
.endm

        .balign 8
        .worker
        .type  diffuse, @function
diffuse:
        get    $row, $WSR
        and    $row, $row, 7
        ld32   $above, $mvertex_base, $mzero, 0
        ld32   $out, $mvertex_base, $mzero, 1
        setzi  $a7, ONE_FIFTH & 0xfffff
        or     $a7, $a7, ONE_FIFTH & 0xfff00000
        bri    3f
1:      mul    $at, $row, ROW_BYTES
        { ld64 $centre, $above, $at, COLUMNS / 2;         setzi    $west, 0 }
        { rpt  COLUMNS / 2 - 1, (2f - 0f) / 8 - 1;        fnop }
0:      { ld32 $a3, $above, $at, COLUMNS + 2;             f32add   $a2, $west, $a1 }
        finish_pair
2:      f32add $a2, $west, $a1
        setzi  $a3, 0                                   // nothing lies east of the last cell
        finish_pair
        add    $row, $row, __IPU_WORKERS__
3:      cmpult $more, $row, ROWS
        brnz   $more, 1b
        exitz  $mzero
        .size  diffuse, . - diffuse

// What the workers read and write in each kind of step.
        .data
        .balign 4
even_step: .long even_above, odd_first
odd_step:  .long odd_above, even_first

        .bss
        .balign 8
even_above: .space ROW_BYTES
grid:
#if STEPS % 2 == 0
result:
#endif
even_first: .space ROW_BYTES * (ROWS - 1)
even_last:  .space ROW_BYTES
even_below: .space ROW_BYTES

odd_above:  .space ROW_BYTES
#if STEPS % 2 == 1
result:
#endif
odd_first:  .space ROW_BYTES * (ROWS - 1)
odd_last:   .space ROW_BYTES
odd_below:  .space ROW_BYTES
