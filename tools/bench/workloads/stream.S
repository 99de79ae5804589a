// y = y / 2 + x, PASSES times over 12 * PAIRS floats. Each worker has PAIRS pairs of its own.
        .allow_optimizations
        .supervisor
_start: setzi  $m0, work
        setzi  $m1, PASSES - 1
1:      runall $m0, $mzero, 0
        sync   2
        brnzdec $m1, 1b
        br     $lr

        .worker
work:   get    $m0, $WSR
        and    $m0, $m0, 7
        mul    $m0, $m0, 8 * PAIRS
        setzi  $m2, y
        setzi  $m3, x
        add    $m2, $m2, $m0
        add    $m3, $m3, $m0
        tapack $m4:5, $m2, $m3, $m2
        ldconst $a0, 0x3f000000
        uput   $TAS, $a0
        ld2x64pace $a0:1, $a2:3, $m4:5+=, $mzero, 0
        { ld2x64pace $a0:1, $a2:3, $m4:5+=, $mzero, 0;  f32v2axpy $azeros, $a0:1, $a2:3 }
        { ld2x64pace $a0:1, $a2:3, $m4:5+=, $mzero, 0;  f32v2axpy $a4:5, $a0:1, $a2:3 }
        setzi  $m1, PAIRS - 3
        .balign 8
        { rpt  $m1, 0;                                  fnop }
        // The store is three pairs behind the load of y, so they are in different elements.
        { ld2xst64pace $a0:3, $a4:5, $m4:5+=, $mzero, 0; f32v2axpy $a4:5, $a0:1, $a2:3 }
        { st64pace $a4:5, $m4:5+=, $mzero, 0;           f32v2axpy $a4:5, $a0:1, $a2:3 }
        { st64pace $a4:5, $m4:5+=, $mzero, 0;           f32v2axpy $a4:5, $azeros, $azeros }
        st64pace $a4:5, $m4:5+=, $mzero, 0
        exitz  $mzero

        // The second load of ld2xst64pace needs interleaved memory, and so does storing beside a load.
        .section .bss.interleaved, "aw", @nobits
        .balign 8
x:      .space 48 * PAIRS
        .balign 32768
y:      .space 48 * PAIRS
