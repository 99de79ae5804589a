// Twice: take the neighbour's number, add 1, and double it DOUBLINGS times.
        .supervisor
        .globl _start
_start: mov    $m4, $lr
        setzi  $m5, work
        setzi  $m6, inbox - 0x4c000     // run counts from the start of memory
        call   $lr, pass
        run    $m5, $m6, 0
        call   $lr, pass
        run    $m5, $m6, 0
        sync   2
        br     $m4

        .worker
work:   { ld32 $a0, $mvertex_base, $mzero, 0;   or $a1, $azero, 0x3f800000 }
        { setzi $m0, DOUBLINGS - 1;             f32add $a0, $a0, $a1 }
1:      { brnzdec $m0, 1b;                      f32add $a0, $a0, $a0 }
        st32   $a0, $mvertex_base, $mzero, 1
        exitz  $mzero

        .bss
        .balign 4
inbox:  .space 4
outbox: .space 4
