// Counts the iterations that three views of the Mandelbrot set take, on 1,472 lines of 24 points.
// Tile 0 broadcasts each view. Tile t then takes, from column c, the point on line t + SPREAD * c
// (modulo 1,472): with SPREAD 0 that is one whole line, and otherwise a diagonal.

#define LINES   1472
#define COLUMNS 24
#define LIMIT   32
#define FRAMES  3

#if SPREAD < 0 || SPREAD * (COLUMNS - 1) > LINES
#error "SPREAD must be from 0 to 64"
#endif

// The supervisor. The exchange routine may change $m0 to $m3.
#define halt    m4
#define frames  m5
#define views_p m6
#define kernel  m7

        .text
        .supervisor
        .globl _start
        .type  _start, @function
_start: mov    $halt, $lr
        call   $lr, find_line
        setzi  $frames, FRAMES
        setzi  $views_p, views
        setzi  $kernel, escape_times
1:      setzi  $m0, next_view
        .rept  4
        ld32step $m1, $mzero, $views_p+=, 1
        st32step $m1, $mzero, $m0+=, 1
        .endr
        call   $lr, frame
        setzi  $m0, view
        add    $frames, $frames, -1
        runall $kernel, $m0, 0
        brnz   $frames, 1b
        sync   2
        br     $halt
        .size  _start, . - _start

// Stores the tile's logical number. Those run up and down the 32 faces of the chip's columns, 46
// tiles to a face, whereas $TILE_ID counts row by row.
        .type  find_line, @function
find_line:
        get    $m0, $TILE_ID
        shr    $m1, $m0, 6              // the row
        and    $m2, $m0, 1              // odd faces run backwards
        brz    $m2, 1f
        sub    $m1, 22, $m1
1:      shr    $m3, $m0, 1
        and    $m0, $m3, 1              // which of the row's pair
        and    $m3, $m3, 30
        add    $m3, $m3, $m2            // the face
        mul    $m3, $m3, 23
        add    $m3, $m3, $m1
        shl    $m3, $m3, 1
        add    $m3, $m3, $m0
        setzi  $m0, first_line
        st32   $m3, $m0, $mzero, 0
        br     $lr
        .size  find_line, . - find_line

// A worker takes every sixth column.
#define me     m0
#define column m1
#define total  m2
#define left   m3
#define line   m4
#define test   m5
#define x      a0
#define y      a1
#define cx     a2
#define cy     a3

// result = view[origin] + number * view[origin + 1]
.macro coordinate result, number, origin
        st32   \number, $mworker_base, $mzero, 0
        ld32   \result, $mworker_base, $mzero, 0
        f32fromi32 \result, \result
        ld64   $a4:5, $mvertex_base, $mzero, \origin / 2
        f32mul \result, \result, $a5
        f32add \result, \result, $a4
.endm

        .worker
        .type  escape_times, @function
escape_times:
        get    $me, $WSR
        and    $me, $me, 7
        mov    $column, $me
        setzi  $test, iterations
        ld32   $total, $test, $mzero, $me
        or     $a7, $azero, 0x40800000  // 4.0
1:      setzi  $line, first_line
        ld32   $line, $line, $mzero, 0
        mul    $test, $column, SPREAD
        add    $line, $line, $test
        cmpult $test, $line, LINES
        brnz   $test, 2f
        add    $line, $line, -LINES
2:      coordinate $cx, $column, 0
        coordinate $cy, $line, 2
        mov    $a0:1, $a2:3
        setzi  $left, LIMIT - 1
3:      f32v2mul $a4:5, $a0:1, $a0:1
        f32add $a6, $a4, $a5
        f32cmpgt $a6, $a6, $a7
        { atom $test, $a6;              f32mul $y, $x, $y }
        { brnz $test, 4f;               f32sub $x, $a4, $a5 }
        { add  $total, $total, 1;       f32add $y, $y, $y }
        { brnzdec $left, 3b;            f32v2add $a0:1, $a0:1, $a2:3 }
4:      add    $column, $column, __IPU_WORKERS__
        cmpult $test, $column, COLUMNS
        brnz   $test, 1b
        setzi  $test, iterations
        stm32  $total, $test, $me
        exitz  $mzero
        .size  escape_times, . - escape_times

// Each view is the first column's x, the step in x, the first line's y and the step in y.
        .data
        .balign 8
views:  .float -2.0, 0.125,  -2.0,  0.00275
        .float -1.5, 0.09375, -0.75, 0.002
        .float -1.0, 0.0625, -2.25, 0.002

        .bss
        .balign 8
view:       .space 16
next_view:  .space 16
iterations: .space 4 * __IPU_WORKERS__
first_line: .space 4
