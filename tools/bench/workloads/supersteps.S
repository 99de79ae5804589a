// STEPS barriers, with one addition between each two.
        .supervisor
_start: ldconst $m0, STEPS - 1
        setzi  $m2, count
1:      add    $m1, $m1, 1
        sync   3
        brnzdec $m0, 1b
        st32   $m1, $m2, $mzero, 0
        br     $lr

        .bss
        .balign 4
count:  .space 4
