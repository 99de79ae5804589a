// A ring all-reduce of float32 arrays over the 16 chips of a 4 x 4 torus.
//
// The torus splits into two tours of all its chips that share no link, and each can be travelled
// both ways: four rings, which between them use every link. A tile's data is a quarter for each
// ring, in 16 chunks. For 15 steps a chunk goes round its ring and gathers the sum; for 15 more the
// sum goes round. Tiles deal only with the same tile of other chips.

#define CHIPS 16
#define RINGS 4
#define CHUNK_BYTES 256

// The first tour goes along x, but along y from chips where x + y is 3 modulo 4. The second does
// the opposite. These are this chip's places in them.
#define X (CHIP % 4)
#define Y (CHIP / 4)
#define FIRST_PLACE  (4 * Y + (X + Y) % 4)
#define SECOND_PLACE (4 * X + (X + Y) % 4)

// The supervisor. The exchange routine may change $m0 to $m3.
#define halt   m4
#define step   m5
#define kernel m6
#define steps_left m7

        .text
        .supervisor
        .globl _start
        .type  _start, @function
_start:
        mov    $halt, $lr
        setzi  $kernel, add_chunk
        setzi  $step, 0
        setzi  $steps_left, CHIPS - 2
        runall $kernel, $step, 0          // the inbox still holds zeros
1:      add    $step, $step, 4
        call   $lr, pass_on
        runall $kernel, $step, 0
        brnzdec $steps_left, 1b

        setzi  $kernel, keep_sum
        setzi  $steps_left, CHIPS - 2
        sync   2
        runall $kernel, $step, 0
        setzi  $kernel, keep_chunk
2:      add    $step, $step, 4
        call   $lr, pass_on
        runall $kernel, $step, 0
        brnzdec $steps_left, 2b
        sync   2
        br     $halt
        .size  _start, . - _start

// Worker n serves ring n. Its vertex base is not an address, but four times the step.
#define ring  m0
#define chunk m1
#define from  m2
#define to    m3

.macro find_chunk source
        get    $ring, $WSR
        and    $ring, $ring, 7
        cmpult $chunk, $ring, RINGS
        brz    $chunk, 9f
        setzi  $chunk, places
        ld32   $chunk, $chunk, $mzero, $ring
        shr    $from, $mvertex_base, 2
        sub    $chunk, $chunk, $from
        and    $chunk, $chunk, CHIPS - 1
        mul    $from, $ring, CHIPS
        add    $chunk, $chunk, $from
        mul    $chunk, $chunk, CHUNK_BYTES
        setzi  $from, data
        add    $chunk, $chunk, $from
        mul    $ring, $ring, CHUNK_BYTES
        setzi  $from, \source
        setzi  $to, outbox
.endm

.macro copy_chunk source
        find_chunk \source
        .balign 8
        { rpt      CHUNK_BYTES / 8, 2;           fnop }
        { ld64step $a0:1, $ring, $from+=, 1;     fnop }
        { st64step $a0:1, $mzero, $chunk+=, 1;   fnop }
        { st64step $a0:1, $ring, $to+=, 1;       fnop }
9:      exitz  $mzero
.endm

        .worker
        .type  add_chunk, @function
add_chunk:                                // outbox = inbox + chunk
        find_chunk inbox
        ld64step $a0:1, $ring, $from+=, 1
        .balign 8
        { rpt      CHUNK_BYTES / 8, 2;           fnop }
        { ld64step $a2:3, $mzero, $chunk+=, 1;   fnop }
        { ld64step $a0:1, $ring, $from+=, 1;     f32v2add $a2:3, $a0:1, $a2:3 }
        { st64step $a2:3, $ring, $to+=, 1;       fnop }
9:      exitz  $mzero
        .size  add_chunk, . - add_chunk

        .type  keep_sum, @function
keep_sum:                                 // chunk = outbox
        copy_chunk outbox
        .size  keep_sum, . - keep_sum

        .type  keep_chunk, @function
keep_chunk:                               // chunk = outbox = inbox
        copy_chunk inbox
        .size  keep_chunk, . - keep_chunk

        .data
        .balign 4
places: .long FIRST_PLACE, SECOND_PLACE, CHIPS - FIRST_PLACE, CHIPS - SECOND_PLACE

        .bss
        .balign 8
inbox:  .space RINGS * CHUNK_BYTES
outbox: .space RINGS * CHUNK_BYTES
data:   .space RINGS * CHIPS * CHUNK_BYTES
