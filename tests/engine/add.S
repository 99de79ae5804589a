// y = x + 100, and `runs` counts the runs since loading.
        .supervisor
_start: setzi $m1, x
        ld32  $m0, $m1, $mzero, 0
        add   $m0, $m0, 100
store:  st32  $m0, $m1, $mzero, 1
        ld32  $m0, $m1, $mzero, 2
        add   $m0, $m0, 1
        st32  $m0, $m1, $mzero, 2
        br    $lr

        .bss
        .balign 4
x:      .space 4
y:      .space 4
runs:   .space 4
