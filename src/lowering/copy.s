// Copies within a tile. The state starts with the offset of each worker's list of descriptors:
//   routine | outer loops << 20     (0 ends the list)
//   source address, destination address
//   count, source step, destination step, in the routine's units
//   for each outer loop, innermost first: count, then the bytes from the start of one pass's last
//   row to the start of the next pass's first, in the source and in the destination
// No two workers store to the same word.

        .section .text.graph_copy, "ax", @progbits
        .worker
        .p2align 3
        .globl graph_copy
        .type graph_copy, @function
graph_copy:
        get      $m0, $WSR
        and      $m0, $m0, 7
        ld32     $m0, $mvertex_base, $mzero, $m0
        add      $m0, $m0, $mvertex_base
.Ldescriptor:
        ld32     $m1, $m0, $mzero, 0
        brz      $m1, .Lexit
        ld32     $m2, $m0, $mzero, 1            // the row's source
        ld32     $m3, $m0, $mzero, 2            // and destination
        ld32     $m4, $m0, $mzero, 4
        ld32     $m5, $m0, $mzero, 5
        shl      $m1, $m1, 12
        shr      $m1, $m1, 12
        st64     $azeros, $mworker_base, $mzero, 0  // passes made of each outer loop
        st64     $azeros, $mworker_base, $mzero, 1
.Lrow:
        mov      $m6, $m2
        mov      $m7, $m3
        ld32     $m8, $m0, $mzero, 3
        br       $m1
.Lrow_done:
        ld32     $m8, $m0, $mzero, 0
        shr      $m8, $m8, 20
        add      $m6, $m0, 24
        mov      $m7, $mworker_base
.Louter:
        brz      $m8, .Ldescriptor_done
        ld32     $m9, $m7, $mzero, 0
        ld32     $m10, $m6, $mzero, 0
        add      $m9, $m9, 1
        sub      $m10, $m10, $m9
        brz      $m10, .Lcarry
        st32     $m9, $m7, $mzero, 0
        ld32     $m9, $m6, $mzero, 1
        ld32     $m10, $m6, $mzero, 2
        add      $m2, $m2, $m9
        add      $m3, $m3, $m10
        bri      .Lrow
.Lcarry:
        st32step $mzero, $mzero, $m7+=, 1
        add      $m6, $m6, 12
        add      $m8, $m8, -1
        bri      .Louter
.Ldescriptor_done:
        mov      $m0, $m6
        bri      .Ldescriptor
.Lexit:
        exitz    $mzero
        .size graph_copy, . - graph_copy

// Each routine copies $m8 items from $m6 to $m7, in steps of $m4 and $m5.

        .p2align 3
        nop
        .globl graph_copy_64
graph_copy_64:
        rpt      $m8, 1
        { ld64step $a0:1, $mzero, $m6+=, $m4 ; fnop }
        { st64step $a0:1, $mzero, $m7+=, $m5 ; fnop }
        bri      .Lrow_done

        .globl graph_copy_32
graph_copy_32:
        rpt      $m8, 1
        { ld32step $a0, $mzero, $m6+=, $m4 ; fnop }
        { st32step $a0, $mzero, $m7+=, $m5 ; fnop }
        bri      .Lrow_done

// These two fill whole words; the count is of words.
        .globl graph_pack_16
graph_pack_16:
        add      $m8, $m8, -1
.Lpack_16:
        ldz16step $m9, $mzero, $m6+=, $m4
        ldz16step $m10, $mzero, $m6+=, $m4
        sort4x16lo $m9, $m9, $m10
        st32step $m9, $mzero, $m7+=, 1
        brnzdec  $m8, .Lpack_16
        bri      .Lrow_done

        .globl graph_pack_8
graph_pack_8:
        add      $m8, $m8, -1
.Lpack_8:
        ldz8step $m9, $mzero, $m6+=, $m4
        ldz8step $m10, $mzero, $m6+=, $m4
        shuf8x8lo $m9, $m9, $m10
        ldz8step $m10, $mzero, $m6+=, $m4
        ldz8step $m11, $mzero, $m6+=, $m4
        shuf8x8lo $m10, $m10, $m11
        sort4x16lo $m9, $m9, $m10
        st32step $m9, $mzero, $m7+=, 1
        brnzdec  $m8, .Lpack_8
        bri      .Lrow_done

// There are no narrow stores, so these two flip the bits that differ in the element's word.
// The destination step is in bytes.
        .globl graph_merge_16
graph_merge_16:
        ldz16step $m9, $mzero, $m6+=, $m4
        ldz16    $m10, $m7, $mzero, 0
        bri      .Lmerge

        .globl graph_merge_8
graph_merge_8:
        ldz8step $m9, $mzero, $m6+=, $m4
        ldz8     $m10, $m7, $mzero, 0
.Lmerge:
        xor      $m9, $m9, $m10
        shl      $m10, $m7, 3                   // shifts count modulo 32
        shl      $m9, $m9, $m10
        andc     $m10, $m7, 3
        ld32     $m11, $m10, $mzero, 0
        xor      $m11, $m11, $m9
        st32     $m11, $m10, $mzero, 0
        add      $m7, $m7, $m5
        add      $m8, $m8, -1
        brz      $m8, .Lrow_done
        br       $m1

// At least four consecutive words, of any alignment, two at a time. Few tiles need it, so it has a
// section of its own. It reads nothing beyond the row.
        .section .text.graph_copy_words, "ax", @progbits
        .p2align 3
        .globl graph_copy_words
        .type graph_copy_words, @function
graph_copy_words:
        and      $m9, $m7, 4
        brz      $m9, .Ldestination_aligned
        ld32step $a0, $mzero, $m6+=, 1
        st32step $a0, $mzero, $m7+=, 1
        add      $m8, $m8, -1
.Ldestination_aligned:
        and      $m9, $m6, 4
        brnz     $m9, .Lstraddle
        shr      $m9, $m8, 1
        and      $m8, $m8, 1
        rpt      $m9, 1
        { ld64step $a0:1, $mzero, $m6+=, 1 ; fnop }
        { st64step $a0:1, $mzero, $m7+=, 1 ; fnop }
        bri      graph_copy_32                  // for what is left

// Each stored pair is the second word of one load and the first word of the next.
.Lstraddle:
        add      $m8, $m8, -3
        shr      $m9, $m8, 1
        and      $m8, $m8, 1
        ld32step $a5, $mzero, $m6+=, 1
        ld64step $a2:3, $mzero, $m6+=, 1
        roll32   $a0:1, $a4:5, $a2:3
        rpt      $m9, 1
        { ld64step $a2:3, $mzero, $m6+=, 1 ; mov $a5, $a3 }
        { st64step $a0:1, $mzero, $m7+=, 1 ; roll32 $a0:1, $a4:5, $a2:3 }
        st64step $a0:1, $mzero, $m7+=, 1
        st32step $a3, $mzero, $m7+=, 1
        bri      graph_copy_32
        .size graph_copy_words, . - graph_copy_words
