/* What the assembler accepts. Most cases give a source and a plain one that means the same. */
#include "tests/toolchain/support.h"

#include "src/support/real.h"

static const char *const equivalents[][2] = {
    /* Aliases and registers. */
    {"nop; fnop", "setzi $m14, 0; setzi $a13, 0"},
    {"mov $m1, $sp; mov $a1, $azero", "or $m1, $m11, 0; or $a1, $a15, 0"},
    {"mov $fp, $a2; mov $a0:1, $ap1", "atom $m9, $a2; or64 $a0:1, $a2:3, $a14:15"},
    {"zero $bp; zero $a2; zero $a2:a3", "or $m8, $m15, $m15; or $a2, $a15, $a15\n"
                                        "or64 $a2:3, $a14:15, $a14:15"},
    {"ldconst $a0, 0xfffff; ldconst $m0, 1 << 20", "setzi $a0, 0xfffff\n"
                                                   "setzi $m0, 0; or $m0, $m0, 0x100000"},
    {"ldconst $m0, -2; ldconst $m1, outside", "setzi $m0, 0xffffe; or $m0, $m0, -0x100000\n"
                                              "setzi $m1, 0x60000"},
    {"sub $m0, $m1, 5; add $m0, $m0, 0xffffffff", "add $m0, $m1, -5; add $m0, $m0, -1"},
    {"ld32 $a0, $mvertex_base, 2; st64 $a0:1, $mworker_base, $azero, $m1",
     "ld32 $a0, $m13, $m15, 2; st64 $a0:1, $m12, $m15, $m1"},
    {"swap16 $m0, $lr; movnz $m0, $m1, $m2", "roll16 $m0, $m10, $m10; movz $m0, $m1, $m2"},
    {"get $a0, $FP_CTL; put $TAS, $a1; get $m0, $WSR", "uget $a0, 2; uput 8, $a1; get $m0, 1"},
    {"f16v4add $a0:1, $a2:B, $a4:$a5; f16v8acc $aq1",
     "f16v4add $a0:1, $a2:BL, $a4:5; f16v8acc $a4:7"},
    {".supervisor; strap", "put 255, $m15"},
    {".prefer_unsigned; add $m0, $m0, 1; add $m0, $m0, -1; .prefer_signed; max $m0, $m0, 1",
     "addz $m0, $m0, 1; adds $m0, $m0, -1; maxs $m0, $m0, 1"},
    {"add $m0, $m0, late; late = 40000", "addz $m0, $m0, 40000"},
    {"setzi $m0, 0x4c010@relative@16@s2", "setzi $m0, 4"},

    /* Bundles, rpt and the directives that relax their rules. */
    {"{\n nop\n fnop\n}", ".long 0x99e00000, 0x9ad00000"},
    {".allow_optimizations; { fnop; nop }", "{ nop; fnop }"},
    {".allow_optimizations; nop; { rpt 2, 0; fnop }; { nop; fnop }",
     "nop; rpt 2, 0; { nop; fnop }"},
    {".allow_optimizations; { rpt 2, (2f - 1f) / 8 - 1; fnop }; 1: { nop; fnop }; { nop; fnop }; "
     "2:",
     "{ rpt 2, 1; fnop }; { nop; fnop }; { nop; fnop }"},
    {"{ ld64 $azeros, $m0, 0; zero $azeros }; .allow_invalid_repeat; rpt 1, 9",
     "{ ld64 $a14:15, $m0, 0; zero $a14:15 }; .long 0x40000109"},
    {".warn_on_invalid_bundles; { nop; nop }", ".long 0x99e00000, 0x99e00000"},
    {".allow_invalid_operands; zero $a1:2; bri 6", "zero $a0:1; bri 4"},
    {".allow_invalid_execution_mode; get $m0, $TILE_ID; sync 2", ".supervisor; get $m0, 3; sync 2"},

    /* Expressions. */
    {".long 1 + 2 * 3, 1 + 2 << 3, 6 & 3 + 1, 1 | 2 == 3, 7 / -2, 7 % 4",
     ".long 7, 17, 3, -1, -3, 3"},
    {".long 1 < 2, 2 <= 1, 2 > 1, 1 >= 2, 1 != 1, 1 <> 2", ".long -1, 0, -1, 0, 0, -1"},
    {".long 2 && 3, 0 || 0, !5, !0, ~5, 5 ^ 1, 0 ! 1, +1", ".long 1, 0, 0, 1, -6, 4, -2, 1"},
    {".quad -1 >> 60, 1 << 64, (1 << 63) / -1, 5 % -1", ".quad 15, 0, 0x8000000000000000, 0"},
    {".long 0x1f, 0b101, 017, 'a', '\\n', ';', 10UL", ".long 31, 5, 15, 97, 10, 59, 10"},
    {".half 1.0h, -2.0h, infh, -infh, 65504.0h, 6e-8h",
     ".short 0x3c00, 0xc000, 0x7c00, 0xfc00, 0x7bff, 1"},
    {"a: .long b - a, . - a, 4 + b - a, b > a, !(b - a); b:", ".long 20, 4, 24, -1, 0"},
    {"1: nop; 1: .long 1b, 1f; 1: .long 1b", "nop; .long 0x4c004, 0x4c00c, 0x4c00c"},
    {"x = 1; .long x; .set x, x + 1; .long x, y; .equ y, z; .equiv z, 9", ".long 1, 2, 9"},
    {".long __IPU_ARCH_VERSION__, outside - outside, $WSR + 1", ".long 21, 0, 2"},

    /* Data, sections and comments. */
    {".byte 1, -1; .short 0x0302; .quad 1", ".long 0x0302ff01, 1, 0"},
    {".float 1.5, -inf; .double 2; .float16 0.5, nan",
     ".long 0x3fc00000, 0xff800000, 0, 1 << 30, 0x7e003800"},
    {".ascii \"a;#\", \"\\x41\\101\\t\\r\\b\\f\\\"\"; .asciz \"//\"",
     ".byte 97, 59, 35, 65, 65, 9, 13, 8, 12, 34, 47, 47, 0"},
    {".space 2, 7; .zero 1; .fill 2, 2, 0x102; .fill 0; .org 9, 5",
     ".byte 7, 7, 0, 2, 1, 2, 1, 5, 5"},
    {".uleb128 300, n; .sleb128 -129; n = 1",
     ".byte 0xac, 2, 0x81, 0x80, 0x80, 0x80, 0, 0xff, 0x7e"},
    {".byte 1; .p2align 3; .byte 2; .balign 4, 9; .align 64,, 8", ".long 1; nop; .long 0x09090902"},
    {".pushsection .data; .long 1; .popsection; nop; .data; .long 2; .previous; nop",
     "nop; nop; .data; .long 1, 2"},
    {".section code; nop; .section table; .long 1", "nop; .data; .long 1"},
    {".comm a, 3, 32; .local b; .lcomm b, 4; .long a, b",
     ".long a, b; .bss; .align 32; a: .space 8; b: .space 4"},
    {".long 1; .reloc 0, R_COLOSSUS_19_S2, 0x40", ".long 0x10"},
    {"\xef\xbb\xbfnop // a\r\n# b\nnop /* c\n d */ ; nop # e\n.end\nnonsense", "nop; nop; nop"},
    {".file 1 \"a\"; .loc 1 2; .cfi_startproc; .globl f, @function; f: nop; .addrsig", "nop"},

    /* Macros and conditions. */
    {".macro m a, b=2 c; .long \\a, \\b, 0\\c; .endm; m 1; m 3 4 5; m 6,,7; m c=1, a=2",
     ".long 1, 2, 0, 3, 4, 5, 6, 2, 7, 2, 2, 1"},
    {".macro m a b; .long \\a, \\b; .endm; m 1 + 2 (3 * 4); m \"5, 6\" 7", ".long 3, 12, 5, 6, 7"},
    {".macro m i:vararg; { \\i; fnop }; .endm; m ld32step $m0, $m1, $m2+=, 1",
     "{ ld32step $m0, $m1, $m2+=, 1; fnop }"},
    {".macro m p n; ld32step $m0, $m1, \\p, \\n; .endm; m $m2+= 1", "ld32step $m0, $m1, $m2+=, 1"},
    {".macro m n; \\n\\()_\\@: .long \\@, \\n\\()_\\@; .endm; m a; m a",
     ".long 0, 0x4c000, 1, 0x4c008"},
    {".macro down n; .if \\n == 0; .exitm; .endif; .long \\n; down \\n-1; .endm; down 3",
     ".long 3, 2, 1"},
    {".macro outer n; .macro \\n; nop; .endm; .endm; outer a; a; .purgem a; outer a; a",
     "nop; nop"},
    {"i = 0; .rept 2; .rept 2; .long i; i = i + 1; .endr; .endr; .rept 0; x; .endr",
     ".long 0, 1, 2, 3"},
    {".irp r, 1, 2 3; zero $m\\r; .endr; .irp r; .long 7\\r; .endr",
     "zero $m1; zero $m2; zero $m3; .long 7"},
    {".irpc c, 12; .long \\c; .endr", ".long 1, 2"},
    {".macro m; .irp v, 1, 2; .long \\v; .exitm; .endr; nop; .endm; m", ".long 1"},
    {".if 0; .if 1; x; .else; x; .endif; .elseif 2; nop; .elseif 3; x; .else; x; .endif", "nop"},
    {".ifc a b, a b; nop; .endif; .ifnc \"a\", \"a\"; x; .endif; .ifeqs \"a\", \"b\"; x; .endif",
     "nop"},
    {"a = 1; .ifdef a; nop; .endif; .ifndef b; nop; .endif; .ifb; nop; .endif; .ifnb; x; .endif",
     "nop; nop; nop"},
    {".ifeq 0; .iflt -1; .ifge 0; .ifgt 1; .ifle 0; nop; .endif; .endif; .endif; .endif; .endif",
     "nop"},
    {"a: nop; .if (. - a) & 7; fnop; .endif", "nop; fnop"},
};

START_TEST(sources_mean_what_their_plain_forms_do) {
    expect_same_program(must_assemble(equivalents[_i][0]), must_assemble(equivalents[_i][1]));
}
END_TEST

START_TEST(symbols_keep_their_attributes) {
    struct object *object = must_assemble(varied_source);
    const struct object_symbol *symbols = object->symbols.items;
    struct object_symbol start = symbols[object_find_symbol(object, "_start")];
    ck_assert(start.binding == SYMBOL_GLOBAL && start.type == SYMBOL_FUNCTION);
    ck_assert_uint_eq(start.size, 16 * 4);
    struct object_symbol absent = symbols[object_find_symbol(object, "absent")];
    ck_assert(absent.binding == SYMBOL_WEAK && absent.section == OBJECT_UNDEFINED);
    struct object_symbol limit = symbols[object_find_symbol(object, "limit")];
    ck_assert(limit.section == OBJECT_ABSOLUTE && limit.value == 12);
    ck_assert_str_eq(
        object->sections.items[symbols[object_find_symbol(object, "work")].section].group,
        "helper");
    ck_assert_int_eq(object_find_symbol(object, "__IPU_ARCH_VERSION__"), -1);
    object_free(object);
}
END_TEST

START_TEST(lines_follow_markers_bundles_and_macro_bodies) {
    struct object *object =
        must_assemble(".macro m\nnop\n.endm\n{\nnop\nfnop\n}\n# 40 \"a\\\\b.h\" 1\nnop\nm\n");
    const struct object_section *text = &object->sections.items[0];
    const struct object_line expected[] = {{0, 0, 5}, {4, 0, 6}, {8, 1, 40}, {12, 0, 2}};
    ck_assert_uint_eq(text->lines.count, COUNT_OF(expected));
    ck_assert_mem_eq(text->lines.items, expected, sizeof expected);
    ck_assert_str_eq(object->files.items[1], "a\\b.h");
    object_free(object);
}
END_TEST

START_TEST(options_predefine_symbols) {
    const char *defines[] = {"A", "B=A+2"};
    struct named_value symbol = {"C", -7};
    struct assembler_options options = {
        .defines = defines, .define_count = 2, .symbols = &symbol, .symbol_count = 1};
    struct error error = {0};
    struct object *object;
    const char source[] = ".long A, B, C, __IPU_ARCH_VERSION__ and more that is not part of it";
    ck_assert(assemble_text("t.s", source, strlen(source) - 32, &options, &object, &error));
    expect_same_program(object, must_assemble(".long 1, 3, -7, 2"));
}
END_TEST

/* The midpoint of two neighbouring halves goes to the even one, and anything beside it to the
 * nearer. */
START_TEST(halves_round_to_nearest_even) {
    double value = 0, step = 0x1p-24;
    bool ok = true;
    for (uint16_t bits = 0; bits < 0x7c00; bits++) {
        if (bits > 0x400 && bits % 0x400 == 0)
            step *= 2;
        double middle = value + step / 2;
        ok &= real_to_half(value) == bits &&
              real_to_half(-middle * (1 - 0x1p-40)) == (bits | 0x8000) &&
              real_to_half(middle) == bits + bits % 2 &&
              real_to_half(middle * (1 + 0x1p-40)) == bits + 1;
        value += step;
    }
    ck_assert(ok);
    ck_assert_uint_eq(real_to_single(0.1), 0x3dcccccd);
    ck_assert_uint_eq(real_to_single(1e39), 0x7f800000);
    ck_assert_uint_eq(real_to_single(0x1p-149), 1);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, sources_mean_what_their_plain_forms_do, 0, COUNT_OF(equivalents));
    tcase_add_test(tests, symbols_keep_their_attributes);
    tcase_add_test(tests, lines_follow_markers_bundles_and_macro_bodies);
    tcase_add_test(tests, options_predefine_symbols);
    tcase_add_test(tests, halves_round_to_nearest_even);
}
