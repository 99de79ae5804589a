/* Shorthands for the toolchain's suites. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "tests/support/testing.h"

#include "src/toolchain/link/linker.h"

static inline struct object *must_assemble(const char *text) {
    struct assembler_options options = {.arch = ISA_IPU21};
    struct error error = {0};
    struct object *object;
    bool ok = assemble_text("t.s", text, strlen(text), &options, &object, &error);
    ck_assert_msg(ok, "%s", error_message(&error));
    return object;
}

static inline uint32_t word_in(const struct object_section *section, size_t index) {
    uint32_t word;
    ck_assert_uint_le(4 * index + 4, section->contents.size);
    memcpy(&word, section->contents.data + 4 * index, sizeof word);
    return word;
}

static inline void expect_failure(bool ok, struct error *error, const char *part) {
    ck_assert_msg(!ok, "no error, where '%s' was expected", part);
    ck_assert_msg(strstr(error_message(error), part), "'%s' is not in: %.1000s", part,
                  error_message(error));
    error_clear(error);
}

/* Links every section, with the symbol `outside` at 0x60000. */
static inline void link_whole(struct object *object, struct image *image) {
    struct named_value outside = {"outside", 0x60000};
    struct link_options options = {.keep_all = true, .symbols = &outside, .symbol_count = 1};
    struct error error = {0};
    bool ok = link_objects(&object, 1, &options, image, &error);
    ck_assert_msg(ok, "%s", error_message(&error));
}

/* Frees both objects. */
static inline void expect_same_program(struct object *first, struct object *second) {
    struct image a, b;
    link_whole(first, &a);
    link_whole(second, &b);
    ck_assert_uint_eq(a.data_end, b.data_end);
    ck_assert_uint_eq(a.segments.count, b.segments.count);
    for (size_t at = 0; at < a.segments.count; at++) {
        struct image_segment ours = a.segments.items[at], theirs = b.segments.items[at];
        ck_assert_uint_eq(ours.address, theirs.address);
        ck_assert_uint_eq(ours.size, theirs.size);
        ck_assert_mem_eq(ours.data, theirs.data, ours.size);
    }
    image_free(&a);
    image_free(&b);
    object_free(first);
    object_free(second);
}

/* Has every kind of section, symbol and relocation that the assembler can make. */
static const char varied_source[] =
    ".supervisor\n.globl _start\n.type _start, @function\n"
    "_start: setzi $m0, work; run $m0, $mzero, state; call $lr, helper + 4\n"
    "  delaypic 3, 1, table@abs18@s2; setzi $m1, outside - 8; brz $m0, 1f; addz $m0, $m0, 1\n"
    "1: .reloc ., R_COLOSSUS_21, state; send 0, 0, 0; sendpicp 1, 2, 3, 0; .long 0x19e00000\n"
    "  br $lr; .byte 1, 2; .align 4; .long 0, 0, 0xffffffff, 0x99e00000\n.size _start, . - _start\n"
    ".section .text.helper, \"axG\", @progbits, helper, comdat\n.weak helper, absent\n.worker\n"
    "helper: setzi $m0, absent\n"
    "work: { setzi $m1, table; setzi $a0, \"odd name\" }; inside = . - 4; beyond = . + 100\n"
    ".section .data.interleaved, \"awR\"\n.type table, @object\n.align 16\n"
    "table: .long work, 7; .short state@relative@16@s2, state@16@s3; .byte 9, 8; .quad table\n"
    "  .zero 42; .long state@abs@21, 1, 2, 3, 4, 5; .byte 1\n"
    ".section .data.interleaved, \"aw\", @progbits, unique, 1\n\"odd name\": .long inside, beyond\n"
    ".bss\n.align 8\nstate: .space 100\n.globl limit\nlimit = 12\n"
    ".section .comment\n.asciz \"not loaded\"\n";
