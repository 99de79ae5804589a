        .supervisor
_start: setzi  $m0, work            // The supervisor starts six workers at `work`,
        runall $m0, $mzero, 0
        sync   2                    // waits for them,
        br     $lr                  // and halts the tile.
        .worker
work:   get    $m0, $WSR            // Each worker finds its number,
        and    $m0, $m0, 7
        mul    $m1, $m0, $m0        // squares it,
        setzi  $m2, squares
        stm32  $m1, $m2, $m0        // and stores that in its own word.
        exitz  $mzero

        .bss
        .balign 4
squares: .space 24
