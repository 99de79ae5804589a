/* The lines of a disassembly that hold instructions and data. */
#include "src/toolchain/listing.h"

#include <stdio.h>

#include "isa/csr.h"
#include "isa/print/print.h"
#include "src/support/file.h"
#include "src/toolchain/relocation.h"

enum { COMMENT_COLUMN = 56, WORDS_ON_A_LINE = 4 };

/* The relocation that is `skip` places ahead, if it starts before `end`. */
static const struct object_relocation *relocation_before(const struct listing *listing, size_t skip,
                                                         uint64_t end) {
    size_t index = listing->next_relocation + skip;
    return index < listing->section->relocations.count && listing->relocations[index].offset < end
               ? &listing->relocations[index]
               : NULL;
}

static uint64_t read_bytes(const struct listing *listing, uint32_t offset, size_t size) {
    uint64_t value = 0;
    if (listing->section->contents.size)
        memcpy(&value, listing->section->contents.data + offset, size);
    return value;
}

/* Relocations that no operand or datum can express are spelled out before their place. */
static void spell_out_relocations(struct listing *listing, uint32_t size) {
    const struct object_relocation *relocation;
    while ((relocation = relocation_before(listing, 0, (uint64_t)listing->offset + size))) {
        buffer_printf(listing->text, "    .reloc . + %u, %s, ",
                      relocation->offset - listing->offset,
                      relocation_rule(relocation->type)->name);
        listing_target(listing, relocation, false, listing->text);
        buffer_puts(listing->text, "\n");
        listing->next_relocation++;
    }
}

/* The line that the code at the present offset came from, if it is known. */
static const struct object_line *advance_line(struct listing *listing, bool *is_new) {
    const struct object_section *section = listing->section;
    size_t before = listing->next_line;
    while (listing->next_line < section->lines.count &&
           section->lines.items[listing->next_line].offset <= listing->offset)
        listing->next_line++;
    *is_new = listing->next_line != before;
    const struct object_line *line =
        listing->next_line ? &section->lines.items[listing->next_line - 1] : NULL;
    return line && line->line ? line : NULL;
}

/* A backslash at the end would join the next line to the comment. */
static void show_source(struct listing *listing, const struct object_line *line) {
    struct span source;
    if (!source_files_line(&listing->sources, listing->object->files.items[line->file], line->line,
                           &source)) {
        listing->text->failed |= listing->sources.failed;
        return;
    }
    while (source.length && strchr("\\ \t", source.text[source.length - 1]))
        source.length--;
    buffer_puts(listing->text, "// ");
    append_printable(listing->text, source);
    buffer_puts(listing->text, "\n");
}

/* Prints the statement with its address, words and source line, and moves past `size` bytes. */
static void finish_line(struct listing *listing, const char *statement, uint32_t size,
                        unsigned words_shown, const char *remark) {
    struct buffer *text = listing->text;
    bool is_new;
    const struct object_line *line = advance_line(listing, &is_new);
    if (line && is_new && listing->with_source)
        show_source(listing, line);
    buffer_printf(text, "    %-*s // %05x", COMMENT_COLUMN - 5, statement,
                  listing->address + listing->offset);
    for (unsigned word = 0; word < words_shown; word++)
        buffer_printf(text, " %08x", (uint32_t)read_bytes(listing, listing->offset + 4 * word, 4));
    if (line) {
        buffer_puts(text, "  ");
        append_printable(text, span_of(path_basename(listing->object->files.items[line->file])));
        buffer_printf(text, ":%u", line->line);
    }
    if (*remark) {
        buffer_puts(text, "  <");
        append_printable(text, span_of(remark + (*remark == ' ')));
        buffer_puts(text, ">");
    }
    buffer_puts(text, "\n");
    listing->offset += size;
}

static bool relocated_datum(struct listing *listing, uint32_t room, struct buffer *statement,
                            uint32_t *size) {
    static const char *const directives[] = {
        [1] = ".byte", [2] = ".short", [4] = ".long", [8] = ".quad"};
    const struct object_relocation *relocation = relocation_before(listing, 0, listing->offset + 1);
    const struct relocation_rule *rule = relocation ? relocation_rule(relocation->type) : NULL;
    if (!rule || rule->bytes == 0 || rule->bytes > room ||
        (!rule->modifier && rule->width != 8 * rule->bytes) ||
        relocation_before(listing, 1, listing->offset + rule->bytes) ||
        read_bytes(listing, listing->offset, rule->bytes))
        return false;
    buffer_printf(statement, "%s ", directives[rule->bytes]);
    listing_target(listing, relocation, true, statement);
    listing->next_relocation++;
    *size = rule->bytes;
    return true;
}

static uint32_t plain_data(const struct listing *listing, uint32_t room, struct buffer *statement) {
    uint32_t zeros = listing->section->contents.size ? 0 : room;
    while (zeros < room && listing->section->contents.data[listing->offset + zeros] == 0)
        zeros++;
    if (zeros == room || zeros >= 4 * WORDS_ON_A_LINE) {
        zeros = zeros == room ? zeros : zeros / 4 * 4;
        buffer_printf(statement, ".zero %u", zeros);
        return zeros;
    }
    unsigned unit = listing->offset % 4 || room < 4 ? 1 : 4;
    uint32_t size = unit == 1 ? (uint32_t)min_u64(room, 4 - listing->offset % 4)
                              : (uint32_t)min_u64(room / 4, WORDS_ON_A_LINE) * 4;
    buffer_puts(statement, unit == 1 ? ".byte" : ".long");
    for (uint32_t at = 0; at < size; at += unit)
        buffer_printf(statement, "%s0x%0*x", at ? ", " : " ", 2 * (int)unit,
                      (uint32_t)read_bytes(listing, listing->offset + at, unit));
    return size;
}

void listing_data(struct listing *listing, uint32_t room) {
    struct buffer statement = {0};
    uint32_t size;
    if (!relocated_datum(listing, room, &statement, &size)) {
        const struct object_relocation *next =
            relocation_before(listing, 0, (uint64_t)listing->offset + room);
        if (next && next->offset > listing->offset)
            room = next->offset - listing->offset;
        size = plain_data(listing, room, &statement);
        spell_out_relocations(listing, size);
    }
    finish_line(listing, buffer_text(&statement), size, 0, "");
    listing->text->failed |= statement.failed;
    buffer_free(&statement);
}

struct decoded {
    struct isa_insn insn;
    uint32_t word;
    const struct object_relocation *relocation; /* that stands for an operand */
    unsigned relocated_operand;
};

/* An earlier form of the mnemonic that the same text would assemble to. */
static const struct isa_form *rival_form(const struct decoded *decoded) {
    const struct isa_form *form = decoded->insn.form;
    for (const struct isa_form *rival = isa_first_form(form->op); rival < form; rival++) {
        bool fits = rival->operand_count == form->operand_count && !decoded->relocation;
        for (unsigned index = 0; fits && index < form->operand_count; index++) {
            const struct isa_operand *ours = &form->operands[index],
                                     *theirs = &rival->operands[index];
            fits = isa_operand_registers(ours) || isa_operand_registers(theirs)
                       ? ours->kind == theirs->kind && strcmp(ours->suffix, theirs->suffix) == 0
                       : isa_operand_fits(theirs, isa_operand_value(ours, decoded->word));
        }
        if (fits)
            return rival;
    }
    return NULL;
}

static bool has_operand_kind(const struct isa_form *form, enum isa_kind kind) {
    for (unsigned index = 0; index < form->operand_count; index++)
        if (form->operands[index].kind == kind)
            return true;
    return false;
}

static void attach_relocation(const struct listing *listing, uint32_t offset, size_t skip,
                              struct decoded *decoded) {
    const struct object_relocation *relocation = relocation_before(listing, skip, offset + 1);
    if (!relocation || relocation->offset != offset ||
        relocation_before(listing, skip + 1, offset + 4))
        return;
    const struct isa_form *form = decoded->insn.form;
    enum relocation_type modifier =
        relocation_rule(relocation->type)->modifier ? relocation->type : 0;
    for (unsigned index = 0; index < form->operand_count; index++) {
        if (relocation_for_operand(form, &form->operands[index], modifier) == relocation->type &&
            isa_operand_value(&form->operands[index], decoded->word) == 0) {
            decoded->relocation = relocation;
            decoded->relocated_operand = index;
        }
    }
}

static bool decode(const struct listing *listing, uint32_t offset, size_t skip,
                   struct decoded *decoded) {
    *decoded = (struct decoded){.word = (uint32_t)read_bytes(listing, offset, 4)};
    if (!isa_decode(decoded->word, &decoded->insn) || decoded->insn.misaligned_group)
        return false;
    attach_relocation(listing, offset, skip, decoded);
    const struct isa_form *rival = rival_form(decoded);
    return !rival || has_operand_kind(rival, ISA_KIND_SIGNED);
}

/* Makes the assembler accept the instruction, and choose the same form for it. */
static void set_modes(struct listing *listing, const struct decoded *decoded) {
    const struct isa_form *form = decoded->insn.form;
    if (!(form->contexts & listing->context)) {
        listing->context = form->contexts;
        buffer_puts(listing->text, form->contexts == ISA_WORKER ? ".worker\n" : ".supervisor\n");
    }
    bool has_unsigned_twin = has_operand_kind(form, ISA_KIND_SIGNED) &&
                             form + 1 < isa_forms + ISA_FORM_COUNT && form[1].op == form->op &&
                             has_operand_kind(&form[1], ISA_KIND_UNSIGNED) &&
                             (int32_t)decoded->insn.i >= 0;
    if (listing->prefers_unsigned ? has_unsigned_twin : rival_form(decoded) != NULL) {
        listing->prefers_unsigned = !listing->prefers_unsigned;
        buffer_printf(listing->text, ".prefer_%ssigned\n", listing->prefers_unsigned ? "un" : "");
    }
}

/* What a number means: a CSR, a symbol, or bits that are easier to read in hexadecimal. */
static void explain(const struct listing *listing, const struct isa_form *form,
                    const struct isa_operand *operand, uint32_t value, struct buffer *remark) {
    bool may_be_address = operand->kind == ISA_KIND_ADDRESS || form->op == ISA_OP_SETZI;
    if (operand->kind == ISA_KIND_CSR || operand->kind == ISA_KIND_UPPER_CSR) {
        enum isa_csr_space space = operand->kind == ISA_KIND_CSR ? ISA_CSR_LOWER : ISA_CSR_UPPER;
        const struct isa_csr *worker = isa_csr_find(ISA_WORKER, space, value);
        const struct isa_csr *supervisor = isa_csr_find(ISA_SUPERVISOR, space, value);
        if (worker)
            buffer_printf(remark, " $%s", worker->name);
        if (supervisor && supervisor != worker)
            buffer_printf(remark, "%s $%s", worker ? " or" : "", supervisor->name);
    } else if (may_be_address && listing->image && image_symbol_at(listing->image, value)) {
        buffer_puts(remark, " ");
        image_name_address(listing->image, value, remark);
    } else if (value > 0xfff &&
               (operand->kind == ISA_KIND_UNSIGNED || operand->kind == ISA_KIND_HIGH)) {
        buffer_printf(remark, " 0x%x", value);
    }
}

static void print_instruction(struct listing *listing, const struct decoded *decoded,
                              struct buffer *statement, struct buffer *remark) {
    const struct isa_form *form = decoded->insn.form;
    set_modes(listing, decoded);
    buffer_puts(statement, form->mnemonic);
    for (unsigned index = 0; index < form->operand_count; index++) {
        const struct isa_operand *operand = &form->operands[index];
        int64_t value = isa_operand_value(operand, decoded->word);
        buffer_puts(statement, index ? ", " : " ");
        if (decoded->relocation && index == decoded->relocated_operand) {
            listing_target(listing, decoded->relocation, operand->kind != ISA_KIND_ADDRESS,
                           statement);
            continue;
        }
        char printed[ISA_TEXT_BYTES];
        isa_print_operand(operand, value, printed);
        buffer_puts(statement, printed);
        explain(listing, form, operand, (uint32_t)value, remark);
    }
}

/* How many words make up the instruction or bundle here; 0 if no text would give them back. */
static unsigned decode_group(const struct listing *listing, uint32_t room, struct decoded *group) {
    if (!decode(listing, listing->offset, 0, &group[0]))
        return 0;
    if (!group[0].insn.coissue)
        return 1;
    if (room < 8 || !decode(listing, listing->offset + 4, group[0].relocation != NULL, &group[1]) ||
        !group[1].insn.coissue || !(group[0].insn.form->contexts & group[1].insn.form->contexts))
        return 0;
    bool both_need_a_preference = group[0].insn.form->has_immediate &&
                                  group[1].insn.form->has_immediate &&
                                  group[1].insn.form->action != ISA_DO_AUX;
    return both_need_a_preference ? 0 : 2;
}

static void print_word(struct listing *listing, bool may_be_instruction) {
    char statement[ISA_TEXT_BYTES], meaning[ISA_TEXT_BYTES];
    uint32_t word = (uint32_t)read_bytes(listing, listing->offset, 4);
    bool explained = may_be_instruction && isa_print_word(word, meaning);
    snprintf(statement, sizeof statement, ".long 0x%08x", word);
    spell_out_relocations(listing, 4);
    finish_line(listing, statement, 4, 0, explained ? meaning : "");
}

void listing_code(struct listing *listing, uint32_t room) {
    if (listing->offset % 4 || room < 4 || read_bytes(listing, listing->offset, 4) == 0) {
        uint32_t zeros = 0;
        while (zeros + 4 <= room && read_bytes(listing, listing->offset + zeros, 4) == 0)
            zeros += 4;
        listing_data(listing, listing->offset % 4 || room < 4
                                  ? (uint32_t)min_u64(room, 4 - listing->offset % 4)
                                  : zeros);
        return;
    }
    struct decoded group[2];
    unsigned count = decode_group(listing, room, group);
    if (count == 0) {
        print_word(listing, true);
        return;
    }
    struct buffer statement = {0}, remark = {0};
    for (unsigned index = 0; index < count; index++) {
        buffer_puts(&statement, count == 1 ? "" : index ? " ; " : "{ ");
        print_instruction(listing, &group[index], &statement, &remark);
        listing->next_relocation += group[index].relocation != NULL;
    }
    buffer_puts(&statement, count == 1 ? "" : " }");
    spell_out_relocations(listing, 4 * count);
    finish_line(listing, buffer_text(&statement), 4 * count, count, buffer_text(&remark));
    listing->text->failed |= statement.failed;
    buffer_free(&statement);
    buffer_free(&remark);
    if (group[0].insn.form->op == ISA_OP_SENDPICP && room >= 8)
        print_word(listing, false);
}
