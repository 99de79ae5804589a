/* Encodings against the golden vectors, and listings that assemble back to what they list. */
#include <stdio.h>

#include "tests/toolchain/support.h"

#include "isa/print/print.h"
#include "src/toolchain/disassembler.h"

static char *listing_of(const struct object *object) {
    struct buffer text = {0};
    struct error error = {0};
    ck_assert(disassemble_object(object, false, &text, &error));
    return buffer_take(&text);
}

static struct object *object_of_words(const uint32_t *words, size_t count) {
    struct object *object = object_create("words", ISA_IPU21);
    int32_t index = object_add_section(object, ".text", SECTION_ALLOC | SECTION_CODE, 8);
    ck_assert(section_append(&object->sections.items[index], words, 4 * count));
    return object;
}

/* Gives the listing. */
static char *expect_round_trip(const uint32_t *words, size_t count) {
    struct object *object = object_of_words(words, count);
    char *listing = listing_of(object);
    struct object *again = must_assemble(listing);
    ck_assert_uint_eq(again->sections.items[0].size, 4 * count);
    for (size_t at = 0; at < count; at++)
        if (memcmp(again->sections.items[0].contents.data + 4 * at, &words[at], 4) != 0)
            ck_abort_msg("%08x came back as %08x", words[at],
                         word_in(&again->sections.items[0], at));
    object_free(object);
    object_free(again);
    return listing;
}

static void check_vector(const char *context, const char *text, const char *hex, const char *use) {
    uint32_t words[2];
    char *end;
    words[0] = (uint32_t)strtoul(hex, &end, 16);
    words[1] = (uint32_t)strtoul(end, NULL, 16);
    size_t count = *end ? 2 : 1;
    char printed[ISA_TEXT_BYTES];
    if (strcmp(use, "reject") == 0) {
        ck_assert_msg(!isa_print_word(words[0], printed), "%s decodes as %s", hex, printed);
        return;
    }
    if (strcmp(use, "dis") != 0) {
        char source[256];
        snprintf(source, sizeof source, ".%s\n.allow_invalid_repeat\n%s", context, text);
        struct object *object = must_assemble(source);
        ck_assert_msg(object->sections.items[0].size == 4 * count &&
                          memcmp(object->sections.items[0].contents.data, words, 4 * count) == 0,
                      "%s is not %s", text, hex);
        object_free(object);
    }
    if (strcmp(use, "asm") != 0) {
        struct isa_insn first, second;
        ck_assert(isa_decode(words[0], &first) && (count == 1 || isa_decode(words[1], &second)));
        isa_print_group(&first, count == 2 ? &second : NULL, printed);
        ck_assert_str_eq(printed, text);
        char *listing = expect_round_trip(words, count);
        ck_assert_msg(strstr(listing, text), "%s is not in\n%s", text, listing);
        free(listing);
    }
}

START_TEST(every_golden_vector_holds) {
    const char *path = test_data_path("reference/isa/vectors.tsv");
    if (!path)
        return;
    FILE *table = fopen(path, "r");
    char line[512];
    unsigned rows = 0;
    ck_assert(table && fgets(line, sizeof line, table));
    for (; fgets(line, sizeof line, table); rows++) {
        char *fields[5], *rest = line;
        for (size_t index = 0; index < COUNT_OF(fields); index++)
            fields[index] = strsep(&rest, "\t\n");
        check_vector(fields[0], fields[1], fields[2], fields[4]);
    }
    fclose(table);
    ck_assert_uint_ge(rows, 549);
}
END_TEST

static uint32_t random_word(const struct isa_form *form, uint64_t *seed) {
    int64_t values[ISA_MAX_OPERANDS];
    for (unsigned index = 0; index < form->operand_count; index++) {
        const struct isa_operand *operand = &form->operands[index];
        unsigned registers = isa_operand_registers(operand);
        values[index] = isa_operand_value(operand, (uint32_t)test_random(seed));
        if (registers)
            values[index] -= values[index] % registers;
        else if (operand->kind == ISA_KIND_HIGH && values[index] == 0)
            values[index] = 1 << 20; /* 0 belongs to the earlier form */
    }
    return isa_encode(form, values);
}

START_TEST(every_form_survives_listing_and_assembling) {
    enum { COPIES = 16 };
    uint64_t seed = 2;
    for (const struct isa_form *form = isa_forms; form < isa_forms + ISA_FORM_COUNT; form++) {
        uint32_t words[COPIES];
        for (size_t at = 0; at < COPIES; at++)
            words[at] = random_word(form, &seed);
        char *listing = expect_round_trip(words, COPIES);
        char printed[ISA_TEXT_BYTES];
        ck_assert(isa_print_word(words[0], printed));
        ck_assert_msg(strstr(listing, printed), "%s is not in\n%s", printed, listing);
        ck_assert_msg(!strstr(listing, ".long") || form->op == ISA_OP_SENDPICP, "%s", listing);
        free(listing);
    }
}
END_TEST

START_TEST(any_words_survive_listing_and_assembling) {
    enum { COUNT = 8000 };
    uint32_t *words = malloc(COUNT * sizeof *words);
    uint64_t seed = 3;
    for (size_t at = 0; at < COUNT; at++) {
        const struct isa_form *form = &isa_forms[test_random(&seed) % ISA_FORM_COUNT];
        uint32_t noise = (uint32_t)test_random(&seed);
        words[at] = at % 7 == 0   ? noise
                    : at % 5 == 0 ? form->match
                                  : random_word(form, &seed) | (noise & ISA_COISSUE_BIT);
    }
    free(expect_round_trip(words, COUNT));
    free(words);
}
END_TEST

START_TEST(symbols_and_relocations_survive_listing_and_assembling) {
    struct object *object = must_assemble(varied_source);
    char *listing = listing_of(object);
    const char *const expected[] = {"call $m10, helper+4", "run $m0, $m15, state", "table@abs18@s2",
                                    ".globl _start",       ".weak absent",         "t.s:4",
                                    "helper, comdat"};
    for (size_t index = 0; index < COUNT_OF(expected); index++)
        ck_assert_msg(strstr(listing, expected[index]), "%s is missing", expected[index]);
    expect_same_program(object, must_assemble(listing));
    free(listing);
}
END_TEST

START_TEST(an_image_is_listed_with_its_addresses_named) {
    struct object *objects[] = {
        must_assemble(".globl f\nf: get $m0, 1\nloop: bri loop + 4\n.data\nx: .long f\nend:"),
        must_assemble("loop: uget $a0, 2\nget $m0, $PC")};
    struct link_options options = {.keep_all = true};
    struct image image;
    struct error error = {0};
    struct buffer text = {0};
    ck_assert(link_objects(objects, 2, &options, &image, &error));
    ck_assert(disassemble_image(&image, "image", false, &text, &error));
    const char *const expected[] = {"// 4c000 41000001  t.s:2  <$WSR or $SSR>",
                                    "bri 0x4c008",
                                    "<loop>",
                                    "<$FP_CTL>",
                                    "<$PC>",
                                    "x:\n    .long 0x0004c000",
                                    "end:"};
    for (size_t index = 0; index < COUNT_OF(expected); index++)
        ck_assert_msg(strstr(text.data, expected[index]), "%s is not in\n%s", expected[index],
                      text.data);
    object_free(must_assemble(text.data));
    buffer_free(&text);
    image_free(&image);
    object_free(objects[0]);
    object_free(objects[1]);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, every_golden_vector_holds);
    tcase_add_test(tests, every_form_survives_listing_and_assembling);
    tcase_add_test(tests, any_words_survive_listing_and_assembling);
    tcase_add_test(tests, symbols_and_relocations_survive_listing_and_assembling);
    tcase_add_test(tests, an_image_is_listed_with_its_addresses_named);
}
