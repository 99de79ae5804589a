// ROUNDS exchanges in which every tile sends MESSAGES messages of 4 KiB, and receives as many.
        .supervisor
_start: mov    $m4, $lr
        setzi  $m5, ROUNDS - 1
1:      call   $lr, shuffle
        brnzdec $m5, 1b
        br     $m4

        .bss
        .balign 8
outbox: .space 4096 * MESSAGES
        .section .bss.interleaved, "aw", @nobits
        .balign 8
inbox:  .space 4096 * MESSAGES
