/* What the assembler refuses, and how it says so. */
#include "tests/toolchain/support.h"

static const char *const refusals[][2] = {
    {"nop\n\tadd $m0, $m0, $a1",
     "t.s:2:16: error: invalid operand; expected 'add $mN, $mN, $mN' or "
     "'add $mN, $mN, number'\n\tadd $m0, $m0, $a1\n\t              ^"},
    {".macro m r\n zero \\r\n.endm\nm $q", "t.s:2:2: error: unknown register '$q'"},
    {".macro m r\n zero \\r\n.endm\nm $q",
     "after expansion: zero $q\nt.s:4: note: in the expansion of: m $q"},
    {".macro m\n add $m0, $m0, 99999\n.endm\nm", "t.s:2:16: error: 99999 is out of range"},
    {"f32v2ad $a0", "unknown instruction 'f32v2ad'; did you mean 'f32v2add'?"},
    {".macro load; .endm; laod", "did you mean 'load'?"},
    {".globel a", "did you mean '.globl'?"},
    {"get $m0, $WRS", "did you mean 'WSR'?"},
    {"bri", "too few operands; expected 'bri label'"},
    {"ld128 $a0:1, $m0, 0", "expected 'ld128 $aN:N+3"},
    {"ld32step $m0, $m1, $m2, 1", "1:20: error: invalid operand"},
    {"nop 1", "nop takes 0 operands"},
    {"add 1, 2, 3, 4, 5, 6", "too many operands"},
    {"add $m0 $m1", "expected ','"},
    {"setzi $m0, 1 + $m1", "a register cannot be part of an expression"},
    {"zero $m16", "unknown register '$m16'"},
    {"zero $a1:2", "must start at a multiple of 2"},
    {"zero $a0:2", "a pair or a quad"},
    {"mov $a0, $m0", "no move from $m to $a"},
    {"mov $m0, 1", "setzi and ldconst load a number"},
    {"add $m0, $m0, -32769", "add takes -32768 to 32767, or 0 to 65535"},
    {"or $m0, $m0, 0x1000", "0 to 4095, or multiples of 0x100000 up to 0xfff00000"},
    {"addz $m0, $m0, -1", "out of range"},
    {"bri 2", "multiples of 0x4"},
    {"ldconst $m0, 1 << 32", "does not fit in 32 bits"},
    {"runall $m0, $m0, 0", "only the supervisor can execute this runall; is .supervisor missing"},
    {".supervisor; fnop", "only a worker"},
    {"get $m0, $TILE_ID", "belongs to the supervisor"},
    {"f8v2tof16 $a0, $a0", "needs an IPU21 target"},
    {".supervisor; put $FP_ISCL, $m0", "needs an IPU21 target"},
    {".byte 1; nop", "multiple of 4 bytes"},

    {"{ fnop; nop }", "this setzi is on the aux pipe"},
    {"{ nop; nop }", "this setzi is on the main pipe"},
    {"{ exitz $m0; fnop }", "exitz cannot be part of a bundle"},
    {"{ ld64 $a2:3, $m0, 0; zero $a3 }", "both instructions of the bundle write $a3"},
    {"{ nop }", "a bundle holds two instructions"},
    {"{ nop; fnop; nop }", "is '}' missing?"},
    {"{ nop; fnop", "the bundle has no '}'"},
    {"{ nop; {", "has no '}'"},
    {"}", "there is no '{'"},
    {"{ nop; a: fnop }", "middle of a bundle"},
    {"{ .long 1 }", "only instructions"},
    {"{ .data }", "cannot change inside a bundle"},
    {"{ ldconst $m0, 1; fnop }", "ldconst cannot be part of a bundle"},
    {"rpt 1, 0; { nop; fnop }", "must start at a multiple of 8"},
    {"nop; rpt 1, 1; { nop; fnop }", "the section ends sooner"},
    {"nop; rpt 1, 0\nnop; nop", "line 2 is not a bundle"},
    {"nop; rpt 1, 0\n{ bri 0; fnop }", "cannot hold the bri of line 2"},

    {"setzi $a0, 1.5", "needs the suffix 'h'"},
    {".long 09", "'09' is not a number"},
    {".quad 99999999999999999999", "does not fit in 64 bits"},
    {".long (1", "expected ')'"},
    {".long 1 +", "expected a number or a symbol"},
    {".long 1 2", "unexpected '2'"},
    {".long 1 / 0", "division by zero"},
    {".long a@lo", "unknown modifier"},
    {"count = 1; ld32 $m0, $m0, cuont", "'cuont' is not defined; did you mean 'count'?"},
    {"a: .long a * 2", "not known until linking"},
    {"a: .data; b: .long a - b", "not known until linking"},
    {"bri 1f", "no label '1:' after this"},
    {"bri 1b", "no label '1:' before this"},
    {"bri .Lmissing", "'.Lmissing' is not defined"},
    {"a = b; b = a + 1; .long a", "refers to itself"},
    {"a:\na:", "'a' is already defined, at t.s:1"},
    {"a: a = 1", "already defined"},
    {"a = 1; .equiv a, 2", "already defined"},
    {"__IPU_ARCH_VERSION__:", "is predefined"},
    {"1a:", "cannot start with a digit"},
    {". = 4", "cannot be set"},
    {".globl a; a = b", "'b' is not defined"},
    {"a: .size a, a", "a constant is needed"},
    {"a: .size a, -1", "the size is negative"},
    {".type a, @what", "expected @function"},
    {".long a + (1 << 40)", "does not fit in 32 bits"},
    {"@", "expected a name"},

    {".byte 256", "256 does not fit in 8 bits"},
    {".short a; a = -40000", "does not fit in 16 bits"},
    {".short a@abs@21", "needs a datum of 4 bytes"},
    {".long 2@abs18@s2", "does not suit @abs18@s2"},
    {".uleb128 a", "'a' is not defined"},
    {".float x", "expected a real number"},
    {".ascii x", "expected a string"},
    {".ascii \"x", "no closing quote"},
    {".bss; .long 1", "can hold only zeros"},
    {".bss; .long a", "can hold only zeros"},
    {".bss; nop", "can hold only zeros"},
    {".align 12", "not a power of two"},
    {".space -1", "-1 is not between 0 and"},
    {".space a", "'a' is not defined"},
    {"nop; .org 0", "cannot move back"},
    {".org a", "'a' is not defined"},
    {".section", "expected the name of a section"},
    {".section a, \"q\"", "unknown section flag 'q'"},
    {".popsection", "no section to go back to"},
    {".reloc 0, R_X, a", "expected a relocation"},
    {".reloc -1, R_COLOSSUS_8, a", "expected a place"},
    {".reloc 0, R_COLOSSUS_8, a", "no contents at this place"},
    {".byte 0; .reloc 0, R_COLOSSUS_8, 256", "does not suit R_COLOSSUS_8"},
    {".include \"a\"", "cannot include files"},
    {"\n/* a", "t.s:2: error: the comment has no closing"},

    {".error \"too wide\"", "error: too wide"},
    {".if 1", "has no .endif"},
    {".endif", "there is no .if"},
    {".if 1; .else; .else; .endif", "already had its .else"},
    {".macro m", "has no .endm"},
    {".rept 1", "has no .endr"},
    {".endm", "no .macro for this to end"},
    {".exitm", "outside a macro"},
    {".purgem m", "there is no macro 'm'"},
    {".macro m; .endm; .macro m; .endm", "already defined"},
    {".macro m a a; .endm", "already has a parameter"},
    {".macro m a:vararg b; .endm", "must be the last"},
    {".macro m a:x; .endm", "expected 'req' or 'vararg'"},
    {".macro m -; .endm", "the name of a parameter"},
    {".macro m a:req; .endm; m", "needs a value for 'a'"},
    {".macro m a; .endm; m 1 2", "too many arguments"},
    {".macro m a; .endm; m b=1", "has no parameter 'b'"},

    {".macro m; m; .endm; m", "nest deeper than the limit"},
    {".macro m a; m \\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a\\a; .endm; m x",
     "more than the limit of 48 MiB"},
    {".rept 99999; .rept 99999; .worker; .endr; .endr", "limit of 1000000 statements"},
    {".bss; .rept 17; .space 1 << 20; .endr", "limit of 16 MiB in a section"},
    {".rept 100; .set a, a + a; .endr; .long a", "refers to itself"},
};

START_TEST(refusals_name_their_cause) {
    struct error error = {0};
    struct object *object;
    bool ok = assemble_text("t.s", refusals[_i][0], strlen(refusals[_i][0]), NULL, &object, &error);
    ck_assert_int_eq(error.status, IPUSIM_INVALID_INPUT);
    expect_failure(ok, &error, refusals[_i][1]);
}
END_TEST

START_TEST(deep_expressions_and_binary_input_are_refused) {
    char source[1000] = ".long ";
    memset(source + 6, '(', sizeof source - 7);
    struct error error = {0};
    struct object *object;
    expect_failure(assemble_text("t.s", source, sizeof source - 1, NULL, &object, &error), &error,
                   "nests deeper");
    expect_failure(assemble_text("t.s", "a\0b", 3, NULL, &object, &error), &error, "null byte");
}
END_TEST

START_TEST(warnings_do_not_stop_the_assembler) {
    struct buffer warnings = {0};
    struct assembler_options options = {.warnings = &warnings};
    const char source[] = ".warning \"look\"\n.warn_on_invalid_bundles\n{ nop; nop }";
    struct error error = {0};
    struct object *object;
    ck_assert(assemble_text("t.s", source, sizeof source - 1, &options, &object, &error));
    ck_assert_ptr_nonnull(strstr(buffer_text(&warnings), "t.s:1:1: warning: look"));
    ck_assert_ptr_nonnull(strstr(buffer_text(&warnings), "t.s:3:8: warning: a bundle ends"));
    buffer_free(&warnings);
    object_free(object);
}
END_TEST

START_TEST(damaged_sources_assemble_or_are_refused) {
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        char source[sizeof varied_source];
        memcpy(source, varied_source, sizeof source);
        for (int edit = 0; edit < 2; edit++)
            source[test_random(&seed) % (sizeof source - 1)] =
                varied_source[test_random(&seed) % (sizeof source - 1)];
        struct error error = {0};
        struct object *object;
        bool ok = assemble_text("t.s", source, sizeof source - 1, NULL, &object, &error);
        if (!ok && (error.status != IPUSIM_INVALID_INPUT ||
                    strncmp(error_message(&error), "t.s:", 4) != 0))
            ck_abort_msg("%s", error_message(&error));
        object_free(object);
        error_clear(&error);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, refusals_name_their_cause, 0, COUNT_OF(refusals));
    tcase_add_test(tests, deep_expressions_and_binary_input_are_refused);
    tcase_add_test(tests, warnings_do_not_stop_the_assembler);
    tcase_add_test(tests, damaged_sources_assemble_or_are_refused);
}
