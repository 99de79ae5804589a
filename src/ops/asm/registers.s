// Kernels that read and write a tile's own registers.

// A supervisor's. The state points to the result, and to an earlier stamp to subtract.
.macro CYCLE_STAMP subtracts
.Lagain:
        get      $m3, 0x61                      // SCOUNT_U
        get      $m2, 0x60                      // SCOUNT_L
        get      $m4, 0x61
        ld32     $m1, $m0, $mzero, 0
        cmpne    $m4, $m4, $m3                  // the low word wrapped in between
        brnz     $m4, .Lagain
.if \subtracts
        ld32     $m0, $m0, $mzero, 1
        ld32     $m4, $m0, $mzero, 0
        ld32     $m5, $m0, $mzero, 1
        cmpult   $m6, $m2, $m4
        sub      $m2, $m2, $m4
        sub      $m3, $m3, $m5
        sub      $m3, $m3, $m6
.endif
        st32     $m2, $m1, $mzero, 0
        st32     $m3, $m1, $mzero, 1
        br       $lr
.endm

// A supervisor's. The state points to the former bits, and holds those to keep and those to set.
.macro CHANGE_FLOAT_CONTROL saves
        get      $m1, 0x20                      // FP_ICTL
        ld32     $m3, $m0, $mzero, 1
        ld32     $m4, $m0, $mzero, 2
.if \saves
        ld32     $m2, $m0, $mzero, 0
        st32     $m1, $m2, $mzero, 0
.endif
        and      $m1, $m1, $m3
        or       $m1, $m1, $m4
        put      0x20, $m1
        br       $lr
.endm

.macro RESTORE_FLOAT_CONTROL
        ld32     $m0, $m0, $mzero, 0
        ld32     $m0, $m0, $mzero, 0
        put      0x20, $m0
        br       $lr
.endm

// All workers'. The state points to four words for each, which are PRNG_0_0 to PRNG_1_1.
.macro MOVE_GENERATOR writes
        get      $m1, 0x01                      // WSR, whose low bits number the worker
        and      $m1, $m1, 7
        shl      $m1, $m1, 4
        ld32     $m0, $mvertex_base, $mzero, 0
.irp word, 0, 1, 2, 3
.if \writes
        ld32     $a0, $m0, $m1, \word
        uput     3 + \word, $a0
.else
        uget     $a0, 3 + \word
        st32     $a0, $m0, $m1, \word
.endif
.endr
        exitz    $mzero
.endm
