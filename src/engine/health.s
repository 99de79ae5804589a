// Writes each word's address, then its complement, over a span, and counts the words that read
// back wrong. The state is the span, then a pointer to the count.

        .section .text.graph_check_memory, "ax", @progbits
        .worker
        .p2align 2
        .globl graph_check_memory
        .type graph_check_memory, @function
graph_check_memory:
        setzi    $m4, 0                         // wrong words
        setzi    $m5, 0                         // what flips the pattern
.Lpass:
        ld32     $m0, $mvertex_base, $mzero, 0
        ld32     $m1, $mvertex_base, $mzero, 1
.Lwrite:
        xor      $m2, $m0, $m5
        st32step $m2, $mzero, $m0+=, 1
        add      $m1, $m1, -1
        brnz     $m1, .Lwrite
        ld32     $m0, $mvertex_base, $mzero, 0
        ld32     $m1, $mvertex_base, $mzero, 1
.Lread:
        xor      $m2, $m0, $m5
        ld32step $m3, $mzero, $m0+=, 1
        cmpne    $m2, $m2, $m3
        add      $m4, $m4, $m2
        add      $m1, $m1, -1
        brnz     $m1, .Lread
        xnor     $m5, $m5, $mzero
        brnz     $m5, .Lpass
        ld32     $m0, $mvertex_base, $mzero, 2
        st32     $m4, $m0, $mzero, 0
        exitz    $mzero
        .size graph_check_memory, . - graph_check_memory
