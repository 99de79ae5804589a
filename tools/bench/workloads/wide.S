// ROUNDS exchanges in which tile 0 sends 4,096 64-bit items to both tiles of another pair.
        .supervisor
        .globl send_items, select_lane, listen
send_items:
        ldconst $m8, ROUNDS - 1
1:      sync   3
        delay  300
        send   63, 0x60000 / 8, 5
        sendoff 4031, 0, 5
        brnzdec $m8, 1b
        br     $lr

// Only the first tile of the pair selects the lane.
.macro receive lane
        ldconst $m8, ROUNDS - 1
1:      sync   3
        delaypic 0, 0, 0x90000 / 4
        delaypic 0, 1, 1
        delayxpic 0, 1, \lane
        delay  4800
        delayxpic 0, 1, 0x640
        delaypic 100, 1, 0
        brnzdec $m8, 1b
        br     $lr
.endm

select_lane:
        receive 0
listen: receive 0x640
