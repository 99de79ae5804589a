// The vertex of the SDK's tests, which sets y[i] = x[i] + step.
        .section .ipusim.vertices
        .ascii "ipusim-vertices/1\n"
        .ascii "Vertex \"Add<int>\" entry \"__runCodelet_Add___int\" {\n"
        .ascii "  Input<Vector<int>> x; Output<Vector<int, ONE_PTR>> y; short step;\n"
        .ascii "}\n"

        .text
        .worker
        .globl __runCodelet_Add___int
        .type __runCodelet_Add___int, @function
__runCodelet_Add___int:
        ld32     $m0, $mvertex_base, $mzero, 0
        ld32     $m1, $mvertex_base, $mzero, 1
        ld32     $m2, $mvertex_base, $mzero, 2
        lds16    $m3, $mvertex_base, $mzero, 6
.Lnext:
        ld32step $m4, $mzero, $m0+=, 1
        add      $m4, $m4, $m3
        st32step $m4, $mzero, $m2+=, 1
        add      $m1, $m1, -1
        brnz     $m1, .Lnext
        exitz    $mzero
        .size __runCodelet_Add___int, . - __runCodelet_Add___int
