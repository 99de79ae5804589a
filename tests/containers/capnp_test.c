#include "src/toolchain/gp/capnp.h"

#include <string.h>

#include "sim/array.h"
#include "tests/support/testing.h"

static uint64_t pointer(int offset, unsigned kind, uint64_t upper) {
    return ((uint32_t)offset << 2 | kind) | upper << 32;
}
static uint64_t to_struct(int offset, unsigned data_words, unsigned pointers) {
    return pointer(offset, 0, data_words | pointers << 16);
}
static uint64_t to_list(int offset, unsigned items, uint64_t count) {
    return pointer(offset, 1, count << 3 | items);
}
static uint64_t table(uint64_t segments, uint64_t first_words) {
    return (segments - 1) | first_words << 32;
}

static struct capnp_message message;

static struct capnp_struct open_root(const void *bytes, size_t size) {
    struct error error = {0};
    ck_assert_msg(capnp_open(&message, bytes, size, &error), "%s", error_message(&error));
    return capnp_root(&message);
}

START_TEST(packed_runs_of_zeros_and_of_full_words) {
    const uint8_t packed[] = {0x10, 6,   0x10, 5,   0xff, 1,   2,   3,   4, 5, 6, 7,    8,
                              1,    'a', 0,    'c', 'd',  'e', 'f', 'g', 0, 0, 1, 0x02, 0x7f};
    struct capnp_struct root = open_root(packed, sizeof packed);
    ck_assert_uint_eq(capnp_u64(root, 0), 0x0807060504030201);
    ck_assert_uint_eq(capnp_u32(root, 8), 0x64630061);
    ck_assert_uint_eq(capnp_u64(root, 24), 0);
    ck_assert_uint_eq(capnp_u16(root, 32), 0x7f00);
    ck_assert_uint_eq(capnp_u32(root, 40), 0);
    ck_assert_ptr_null(message.problem);
    capnp_close(&message);
    for (size_t size = 0; size < sizeof packed; size++) {
        struct error error = {0};
        ck_assert(!capnp_open(&message, packed, size, &error));
        ck_assert_ptr_nonnull(strstr(error_message(&error), "truncated"));
        capnp_close(&message);
        error_clear(&error);
    }
}

START_TEST(a_double_far_pointer_reaches_a_third_segment) {
    const uint64_t words[] = {table(3, 1),
                              2 | (uint64_t)2 << 32,
                              pointer(1, 2, 1),
                              pointer(2, 2, 2),
                              to_struct(0, 1, 0),
                              11,
                              22};
    ck_assert_uint_eq(capnp_u64(open_root(words, sizeof words), 0), 22);
    ck_assert_ptr_null(message.problem);
}

START_TEST(bad_pointers_read_as_empty_and_are_named) {
    const struct {
        uint64_t pointer, next;
        bool as_text;
        const char *problem;
    } cases[] = {
        {to_list(0, 6, 2), 0, false, "outside its segment"},
        {to_list(-9, 6, 1), 0, false, "outside its segment"},
        {pointer(0, 2, 7), 0, false, "outside its segment"},
        {pointer(3, 2, 0), 0, false, "landing pad"},
        {to_struct(0, 1, 0), 0, false, "wrong kind"},
        {to_list(0, 4, 2), 0, false, "numbers"},
        {to_list(0, 7, 0), to_struct(1 << 28, 0, 0), false, "shorter than its items"},
        {to_list(0, 6, 1), 0, true, "no bytes"},
        {to_list(0, 2, 2), 0x4141, true, "no end"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const uint64_t words[] = {table(1, 3), to_struct(0, 0, 1), cases[i].pointer, cases[i].next};
        struct capnp_struct root = open_root(words, sizeof words);
        ck_assert(cases[i].as_text ? !*capnp_text_at(root, 0) : !capnp_list_at(root, 0).count);
        ck_assert_msg(message.problem && strstr(message.problem, cases[i].problem), "case %zu", i);
    }
}

START_TEST(a_cycle_is_followed_only_so_often) {
    const uint64_t words[] = {table(1, 2), to_struct(0, 0, 1), to_struct(-1, 0, 1)};
    unsigned steps = 0;
    for (struct capnp_struct at = open_root(words, sizeof words); at.pointers; steps++)
        at = capnp_struct_at(at, 0);
    ck_assert_uint_eq(steps, CAPNP_MAX_REREADS * COUNT_OF(words));
    ck_assert_ptr_nonnull(strstr(message.problem, "too often"));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, packed_runs_of_zeros_and_of_full_words);
    tcase_add_test(tests, a_double_far_pointer_reaches_a_third_segment);
    tcase_add_test(tests, bad_pointers_read_as_empty_and_are_named);
    tcase_add_test(tests, a_cycle_is_followed_only_so_often);
}
