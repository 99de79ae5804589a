/* Directives that emit numbers, strings and space. */
#include <inttypes.h>

#include "src/support/real.h"
#include "src/toolchain/asm/state.h"
#include "src/toolchain/relocation.h"

/* A LEB128 number that is not yet known takes this many bytes, whatever it turns out to be. */
enum { PADDED_LEB128_BYTES = 5 };

static bool check_fits(struct assembler *as, struct place place, int64_t number, unsigned bits) {
    if (bits >= 64 || (number >= -(INT64_C(1) << (bits - 1)) && number < INT64_C(1) << bits))
        return true;
    return asm_fail(as, place, "%" PRId64 " does not fit in %u bits", number, bits);
}

static bool defer(struct assembler *as, struct fixup fixup) {
    if (asm_section(as)->flags & SECTION_ZERO)
        return asm_fail(as, fixup.place, "the section %s can hold only zeros",
                        asm_section(as)->name);
    struct fixup *added = ARRAY_PUSH(as->fixups);
    if (!added)
        return fail_memory(as->error);
    *added = fixup;
    added->section = as->section.current;
    added->offset = asm_section(as)->size;
    return asm_emit(as, NULL, fixup.bytes);
}

static bool integers(struct assembler *as, int bytes) {
    if (!asm_peek(as))
        return true;
    do {
        asm_peek(as);
        struct fixup datum = {.place = asm_here(as), .bytes = (uint8_t)bytes};
        if (!asm_parse_expression(as, &datum.expression))
            return false;
        bool known = datum.expression.node == ASM_NONE && !datum.expression.modifier;
        if (known ? !check_fits(as, datum.place, datum.expression.number, 8U * datum.bytes) ||
                        !asm_emit(as, &datum.expression.number, datum.bytes)
                  : !defer(as, datum))
            return false;
    } while (asm_accept(as, ","));
    return true;
}

static size_t encode_leb128(int64_t number, bool is_signed, size_t least_bytes, uint8_t *bytes) {
    for (size_t count = 1;; count++) {
        uint8_t byte = number & 0x7f;
        number = is_signed ? number >> 7 : (int64_t)((uint64_t)number >> 7);
        bool last = count >= least_bytes && number == (is_signed && byte & 0x40 ? -1 : 0);
        bytes[count - 1] = last ? byte : byte | 0x80;
        if (last)
            return count;
    }
}

static bool leb128(struct assembler *as, int is_signed) {
    do {
        asm_peek(as);
        struct fixup datum = {
            .place = asm_here(as), .bytes = PADDED_LEB128_BYTES, .is_leb128 = true};
        uint8_t bytes[10];
        if (!asm_parse_expression(as, &datum.expression))
            return false;
        if (datum.expression.node == ASM_NONE
                ? !asm_emit(as, bytes, encode_leb128(datum.expression.number, is_signed, 1, bytes))
                : !defer(as, datum))
            return false;
    } while (asm_accept(as, ","));
    return true;
}

static bool reals(struct assembler *as, int bytes) {
    do {
        double real;
        asm_peek(as);
        const char *end = real_parse(as->at, &real);
        if (!end)
            return asm_fail(as, asm_here(as), "expected a real number");
        as->at = end;
        uint32_t narrow = bytes == 2 ? real_to_half(real) : real_to_single(real);
        if (!asm_emit(as, bytes == 8 ? (const void *)&real : &narrow, (size_t)bytes))
            return false;
    } while (asm_accept(as, ","));
    return true;
}

static bool strings(struct assembler *as, int terminated) {
    do {
        struct span string;
        if (!asm_scan_string(as, &string) ||
            !asm_emit(as, string.text, string.length + (size_t)terminated))
            return false;
    } while (asm_accept(as, ","));
    return true;
}

static bool emit_copies(struct assembler *as, int64_t count, int64_t bytes, int64_t number) {
    uint32_t start = asm_section(as)->size;
    if (count == 0 || bytes == 0)
        return true;
    if (!asm_emit(as, &number, (size_t)bytes) || !asm_emit(as, NULL, (size_t)((count - 1) * bytes)))
        return false;
    char *contents = asm_section(as)->contents.data;
    for (int64_t copy = 1; contents && number && copy < count; copy++)
        memcpy(contents + start + copy * bytes, &number, (size_t)bytes);
    return true;
}

static bool space(struct assembler *as, int unused) {
    (void)unused;
    int64_t size, byte = 0;
    return asm_parse_number(as, 0, OBJECT_MAX_SECTION_BYTES, &size) &&
           (!asm_accept(as, ",") || asm_parse_number(as, INT8_MIN, UINT8_MAX, &byte)) &&
           emit_copies(as, size, 1, byte);
}

static bool fill(struct assembler *as, int unused) {
    (void)unused;
    int64_t count, bytes = 1, number = 0;
    return asm_parse_number(as, 0, OBJECT_MAX_SECTION_BYTES, &count) &&
           (!asm_accept(as, ",") || asm_parse_number(as, 0, 8, &bytes)) &&
           (!asm_accept(as, ",") || asm_parse_number(as, INT64_MIN, INT64_MAX, &number)) &&
           emit_copies(as, count, bytes, number);
}

static bool include_bytes(struct assembler *as, int unused) {
    (void)unused;
    const char *path;
    struct span bytes;
    int64_t skip = 0;
    if (!asm_read_included(as, false, &path, &bytes) ||
        (asm_accept(as, ",") && !asm_parse_number(as, 0, (int64_t)bytes.length, &skip)))
        return false;
    int64_t count = (int64_t)bytes.length - skip;
    return (!asm_accept(as, ",") || asm_parse_number(as, 0, count, &count)) &&
           asm_emit(as, bytes.text + skip, (size_t)count);
}

static bool scan_relocation_type(struct assembler *as, uint8_t *type) {
    struct span name;
    asm_peek(as);
    struct place place = asm_here(as);
    if (!asm_scan_name(as, &name))
        return false;
    for (*type = RELOCATION_8; *type <= RELOCATION_21; ++*type)
        if (relocation_rule(*type) && span_is(name, relocation_rule(*type)->name))
            return true;
    return asm_fail(as, place, "expected a relocation, such as R_COLOSSUS_21");
}

static bool relocation(struct assembler *as, int unused) {
    (void)unused;
    asm_peek(as);
    struct fixup fixup = {.place = asm_here(as), .section = as->section.current};
    struct expression where;
    struct value value;
    if (!asm_parse_expression(as, &where) || !asm_evaluate(as, where, fixup.place, &value) ||
        !asm_expect(as, ",") || !scan_relocation_type(as, &fixup.relocation) ||
        !asm_expect(as, ",") || !asm_parse_expression(as, &fixup.expression))
        return false;
    if ((!asm_is_constant(value) && value.section != fixup.section) || value.number < 0 ||
        value.number > OBJECT_MAX_SECTION_BYTES)
        return asm_fail(as, fixup.place, "expected a place in the present section");
    fixup.offset = (uint32_t)value.number;
    struct fixup *added = ARRAY_PUSH(as->fixups);
    if (added)
        *added = fixup;
    return added || fail_memory(as->error);
}

static bool resolve_relocation(struct assembler *as, const struct fixup *fixup,
                               struct value value) {
    struct buffer *contents = &as->object->sections.items[fixup->section].contents;
    const struct relocation_rule *rule = relocation_rule(fixup->relocation);
    if (fixup->offset + rule->bytes > contents->size)
        return asm_fail(as, fixup->place, "the section has no contents at this place");
    if (!asm_is_constant(value))
        return asm_relocate(as, fixup->place, fixup->section, fixup->offset, fixup->relocation,
                            value);
    return relocation_apply(fixup->relocation, value.number, contents->data + fixup->offset) ||
           asm_fail(as, fixup->place, "the value does not suit %s", rule->name);
}

static enum relocation_type plain_relocation(unsigned bytes) {
    switch (bytes) {
    case 1: return RELOCATION_8;
    case 2: return RELOCATION_16;
    case 4: return RELOCATION_32;
    default: return RELOCATION_64;
    }
}

static bool resolve_leb128(struct assembler *as, const struct fixup *fixup, struct value value,
                           char *place) {
    uint8_t bytes[10];
    if (!asm_is_constant(value))
        return asm_fail_not_constant(as, fixup->place, value);
    if (!check_fits(as, fixup->place, value.number, 32))
        return false;
    memcpy(place, bytes, encode_leb128(value.number, true, PADDED_LEB128_BYTES, bytes));
    return true;
}

static bool resolve_fixup(struct assembler *as, const struct fixup *fixup) {
    struct value value;
    if (!asm_evaluate(as, fixup->expression, fixup->place, &value))
        return false;
    if (fixup->relocation)
        return resolve_relocation(as, fixup, value);
    char *place = as->object->sections.items[fixup->section].contents.data + fixup->offset;
    if (fixup->is_leb128)
        return resolve_leb128(as, fixup, value, place);
    enum relocation_type modifier = fixup->expression.modifier;
    if (modifier && relocation_rule(modifier)->bytes > fixup->bytes)
        return asm_fail(as, fixup->place, "%s needs a datum of %u bytes",
                        relocation_rule(modifier)->modifier, relocation_rule(modifier)->bytes);
    if (!asm_is_constant(value))
        return asm_relocate(as, fixup->place, fixup->section, fixup->offset,
                            modifier ? modifier : plain_relocation(fixup->bytes), value);
    if (modifier)
        return relocation_apply(modifier, value.number, place) ||
               asm_fail(as, fixup->place, "the value does not suit %s",
                        relocation_rule(modifier)->modifier);
    memcpy(place, &value.number, fixup->bytes);
    return check_fits(as, fixup->place, value.number, 8U * fixup->bytes);
}

bool asm_resolve_fixups(struct assembler *as) {
    for (size_t index = 0; index < as->fixups.count; index++)
        if (!resolve_fixup(as, &as->fixups.items[index]))
            return false;
    return true;
}

const struct directive asm_data_directives[] = {
    {".byte", integers, 1},     {".short", integers, 2},       {".half", integers, 2},
    {".hword", integers, 2},    {".2byte", integers, 2},       {".long", integers, 4},
    {".int", integers, 4},      {".word", integers, 4},        {".4byte", integers, 4},
    {".quad", integers, 8},     {".8byte", integers, 8},       {".float16", reals, 2},
    {".float", reals, 4},       {".single", reals, 4},         {".double", reals, 8},
    {".ascii", strings, false}, {".asciz", strings, true},     {".string", strings, true},
    {".space", space, 0},       {".skip", space, 0},           {".zero", space, 0},
    {".fill", fill, 0},         {".uleb128", leb128, false},   {".sleb128", leb128, true},
    {".reloc", relocation, 0},  {".incbin", include_bytes, 0}, {0}};
