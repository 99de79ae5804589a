// Each worker adds up the lengths of COUNT Collatz sequences, from a start of its own.
        .supervisor
_start: setzi  $m0, work
        runall $m0, $mzero, 0
        sync   2
        br     $lr

        .worker
work:   get    $m0, $WSR
        and    $m0, $m0, 7
        setzi  $m1, values
        ld32   $m2, $m1, $mzero, $m0    // the start
        setzi  $m3, COUNT - 1
        setzi  $m6, 0                   // the total
next:   mov    $m4, $m2
step:   cmpult $m5, $m4, 2
        brnz   $m5, done
        add    $m6, $m6, 1
        and    $m5, $m4, 1
        brnz   $m5, odd
        shr    $m4, $m4, 1
        bri    step
odd:    mul    $m4, $m4, 3
        add    $m4, $m4, 1
        bri    step
done:   add    $m2, $m2, 1
        brnzdec $m3, next
        stm32  $m6, $m1, $m0
        exitz  $mzero

        .bss
        .balign 4
values: .space 24
