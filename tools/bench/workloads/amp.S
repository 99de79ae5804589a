// Adds the product of the gemm example to its C, REPEATS times over.
#include "gemm.s"

        .text
        .supervisor
        .globl repeat
repeat: mov    $m8, $lr
        setzi  $m7, REPEATS - 1
1:      call   $lr, _start
        brnzdec $m7, 1b
        br     $m8
