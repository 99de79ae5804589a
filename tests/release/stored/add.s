        .supervisor
        .globl _start
_start: mov    $m4, $lr
        call   $lr, pass
        setzi  $m0, work
        run    $m0, $mzero, 0
        sync   2
        br     $m4

        .worker
work:   setzi  $m0, own
        setzi  $m1, inbox
        ld32   $m2, $m0, $mzero, 0
        ld32   $m3, $m1, $mzero, 0
        mul    $m2, $m2, FACTOR
        add    $m2, $m2, $m3
        st32   $m2, $m1, $mzero, 0
        exitz  $mzero

        .set   FACTOR, 100
        .bss
        .balign 4
own:    .space 4
inbox:  .space 4
