/* Writing objects, and reading objects and executables, whole or damaged. */
#include <elf.h>

#include "tests/toolchain/support.h"

#include "sim/memory.h"
#include "src/toolchain/disassembler.h"

static struct buffer elf_of(const char *source) {
    struct object *object = must_assemble(source);
    struct buffer bytes = {0};
    struct error error = {0};
    ck_assert(object_to_elf(object, &bytes, &error));
    object_free(object);
    return bytes;
}

static Elf32_Ehdr *header_of(const struct buffer *bytes) {
    return (Elf32_Ehdr *)(void *)bytes->data;
}

static Elf32_Shdr *section_of(const struct buffer *bytes, unsigned index) {
    return (Elf32_Shdr *)(void *)(bytes->data + header_of(bytes)->e_shoff) + index;
}

static Elf32_Sym *symbol_of(const struct buffer *bytes, unsigned index) {
    const Elf32_Shdr *table = section_of(bytes, header_of(bytes)->e_shnum - 2U);
    return (Elf32_Sym *)(void *)(bytes->data + table->sh_offset) + index;
}

/* Code at 0x50000 and a word of data at 0x54000, as another linker would leave them. */
static struct buffer executable(void) {
    struct buffer bytes = elf_of("nop\nmain: br $lr\n.data\nx: .long 7\n.globl x\nn = 3");
    uint32_t table = (uint32_t)bytes.size;
    Elf32_Phdr segments[] = {
        {PT_LOAD, section_of(&bytes, 1)->sh_offset, 0x50000, 0x50000, 8, 8, PF_R | PF_X, 4},
        {PT_LOAD, section_of(&bytes, 2)->sh_offset, 0x54000, 0x54000, 4, 4, PF_R | PF_W, 4}};
    buffer_append(&bytes, segments, sizeof segments);
    Elf32_Ehdr *header = header_of(&bytes);
    header->e_type = ET_EXEC;
    header->e_entry = 0x50004;
    header->e_phoff = table;
    header->e_phnum = COUNT_OF(segments);
    header->e_phentsize = sizeof *segments;
    section_of(&bytes, 1)->sh_addr = 0x50000;
    section_of(&bytes, 2)->sh_addr = 0x54000;
    symbol_of(&bytes, 1)->st_value += 0x50000;
    symbol_of(&bytes, 3)->st_value += 0x54000;
    return bytes;
}

START_TEST(an_object_survives_its_file) {
    struct buffer bytes = elf_of(varied_source), before = {0}, after = {0};
    struct object *original = must_assemble(varied_source), *read;
    struct error error = {0};
    ck_assert(header_of(&bytes)->e_machine == 248 && header_of(&bytes)->e_flags == 0x21);
    ck_assert_int_eq(elf_kind_of(bytes.data, bytes.size), ELF_KIND_OBJECT);
    ck_assert(object_from_elf("t.s", bytes.data, bytes.size, &read, &error));
    ck_assert(disassemble_object(original, false, &before, &error));
    ck_assert(disassemble_object(read, false, &after, &error));
    ck_assert_str_eq(strstr(before.data, ".section"), strstr(after.data, ".section"));
    expect_same_program(original, read);
    buffer_free(&bytes);
    buffer_free(&before);
    buffer_free(&after);
}
END_TEST

START_TEST(a_common_symbol_gets_room) {
    struct buffer bytes = elf_of(".long shared");
    *symbol_of(&bytes, 1) = (Elf32_Sym){symbol_of(&bytes, 1)->st_name,         64, 100,
                                        ELF32_ST_INFO(STB_GLOBAL, STT_OBJECT), 0,  SHN_COMMON};
    struct object *object;
    struct error error = {0};
    ck_assert(object_from_elf("c.o", bytes.data, bytes.size, &object, &error));
    expect_same_program(object, must_assemble(".long shared; .comm shared, 100, 64"));
    buffer_free(&bytes);
}
END_TEST

START_TEST(an_executable_keeps_its_addresses) {
    struct buffer bytes = executable();
    struct image image;
    struct error error = {0};
    ck_assert_int_eq(elf_kind_of(bytes.data, bytes.size), ELF_KIND_EXECUTABLE);
    ck_assert(image_from_elf("a.elf", bytes.data, bytes.size, NULL, &image, &error));
    ck_assert_str_eq(image_symbol_at(&image, image.entry)->name, "main");
    ck_assert(image_find_symbol(&image, "x")->address == 0x54000 &&
              image_find_symbol(&image, "n")->address == 3);
    ck_assert_uint_ne(sim_element(image.stack_pointer - 4), sim_element(0x50000));
    image_free(&image);

    header_of(&bytes)->e_shnum = header_of(&bytes)->e_shoff = header_of(&bytes)->e_shstrndx = 0;
    struct address_range first_element = {SIM_MEMORY_BASE, 16384};
    struct link_options options = {.reserved = &first_element, .reserved_count = 1};
    ck_assert(image_from_elf("a.elf", bytes.data, bytes.size, &options, &image, &error));
    uint32_t word;
    image_read(&image, 0x54000, &word, sizeof word);
    ck_assert(word == 7 && image.stack_pointer - 1024 >= 0x54004);
    image_free(&image);
    options.worker_stack_bytes = 200000;
    expect_failure(image_from_elf("a.elf", bytes.data, bytes.size, &options, &image, &error),
                   &error, "a.elf: no room");
    buffer_free(&bytes);
}
END_TEST

START_TEST(foreign_files_are_refused) {
    struct buffer bytes = elf_of("nop"), linked = executable();
    struct object *object;
    struct image image;
    struct error error = {0};
    expect_failure(object_from_elf("a", "text", 4, &object, &error), &error, "is not an ELF file");
    expect_failure(object_from_elf("a", linked.data, linked.size, &object, &error), &error,
                   "already linked");
    expect_failure(image_from_elf("a", bytes.data, bytes.size, NULL, &image, &error), &error,
                   "not an executable");
    section_of(&linked, 2)->sh_addr = 0xe8000;
    expect_failure(image_from_elf("a", linked.data, linked.size, NULL, &image, &error), &error,
                   "outside tile memory");
    header_of(&bytes)->e_flags = 1;
    expect_failure(object_from_elf("a", bytes.data, bytes.size, &object, &error), &error, "Mk1");
    header_of(&bytes)->e_machine = EM_386;
    expect_failure(object_from_elf("a", bytes.data, bytes.size, &object, &error), &error,
                   "for the IPU");
    buffer_free(&bytes);
    buffer_free(&linked);
}
END_TEST

START_TEST(every_shortened_object_is_refused) {
    struct buffer bytes = elf_of("a: bri a");
    for (size_t size = 0; size < bytes.size; size++) {
        struct object *object;
        struct error error = {0};
        expect_failure(object_from_elf("a.o", bytes.data, size, &object, &error), &error, "a.o: ");
    }
    buffer_free(&bytes);
}
END_TEST

static void use_damaged(const struct buffer *bytes, struct error *error) {
    struct object *object = NULL;
    struct image image = {0};
    struct buffer text = {0};
    struct named_value outside = {"outside", 0x60000};
    struct link_options options = {.keep_all = true, .symbols = &outside, .symbol_count = 1};
    if (elf_kind_of(bytes->data, bytes->size) == ELF_KIND_EXECUTABLE)
        (void)(image_from_elf("a", bytes->data, bytes->size, NULL, &image, error) &&
               disassemble_image(&image, "a", false, &text, error));
    else
        (void)(object_from_elf("a", bytes->data, bytes->size, &object, error) &&
               disassemble_object(object, false, &text, error) &&
               link_objects(&object, 1, &options, &image, error));
    object_free(object);
    image_free(&image);
    buffer_free(&text);
}

START_TEST(damaged_files_are_read_or_refused) {
    struct buffer bytes = _i ? executable() : elf_of(varied_source);
    uint64_t seed = 4;
    unsigned refused = 0;
    for (size_t at = 0; at < bytes.size; at++) {
        char original = bytes.data[at];
        struct error error = {0};
        bytes.data[at] = (char)test_random(&seed);
        use_damaged(&bytes, &error);
        if (error.status && error.status != IPUSIM_INVALID_INPUT &&
            error.status != IPUSIM_DOES_NOT_FIT)
            ck_abort_msg("byte %zu: %s", at, error_message(&error));
        refused += error.status != IPUSIM_OK;
        error_clear(&error);
        bytes.data[at] = original;
    }
    ck_assert_uint_gt(refused, bytes.size / 8);
    buffer_free(&bytes);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_object_survives_its_file);
    tcase_add_test(tests, a_common_symbol_gets_room);
    tcase_add_test(tests, an_executable_keeps_its_addresses);
    tcase_add_test(tests, foreign_files_are_refused);
    tcase_add_test(tests, every_shortened_object_is_refused);
    tcase_add_loop_test(tests, damaged_files_are_read_or_refused, 0, 2);
}
