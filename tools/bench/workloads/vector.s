// Each worker streams its share of x through one instruction, which is the macro `instruction`, and
// into y; PASSES times over.
.include "instruction.s"
.equ ITEMS, 512

        .supervisor
_start: setzi  $m0, x
        put    $CCCSLOAD, $m0
        .irp   index, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
        ld64putcs 2 * \index
        ld64putcs 2 * \index + 1
        ld64putcs 2 * \index + 2
        ld64putcs 2 * \index + 3
        .endr
        setzi  $m0, work
        setzi  $m1, PASSES - 1
1:      runall $m0, $mzero, 0
        sync   2
        brnzdec $m1, 1b
        br     $lr

        .worker
        .balign 8
work:   get    $m0, $WSR
        and    $m0, $m0, 7
        mul    $m0, $m0, 8 * ITEMS
        setzi  $m2, x
        setzi  $m3, y
        add    $m2, $m2, $m0
        add    $m3, $m3, $m0
        ld64   $a2:3, $m2, $mzero, 1
        tapack $m4:5, $m2, $mzero, $m3
        rpt    ITEMS, 0
        instruction
        exitz  $mzero

        .bss
        .balign 8
x:      .space 48 * ITEMS
        .section .bss.interleaved, "aw", @nobits
        .balign 8
y:      .space 48 * ITEMS
