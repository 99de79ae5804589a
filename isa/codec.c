#include "isa/isa.h"

/* Forms that can match each value of bits 30-24. */
extern const uint16_t isa_bucket_start[];
extern const uint16_t isa_bucket_forms[];

unsigned isa_operand_registers(const struct isa_operand *operand) {
    switch (operand->kind) {
    case ISA_KIND_M:
    case ISA_KIND_A: return 1;
    case ISA_KIND_M2:
    case ISA_KIND_A2: return 2;
    case ISA_KIND_A4: return 4;
    default: return 0;
    }
}

int64_t isa_operand_value(const struct isa_operand *operand, uint32_t word) {
    int64_t field = 0;
    for (unsigned n = 0; n < ISA_MAX_PIECES && operand->pieces[n].width; n++) {
        unsigned width = operand->pieces[n].width;
        field = field << width | ((word >> operand->pieces[n].low) & ((1U << width) - 1));
    }
    if (operand->kind == ISA_KIND_SIGNED && field >> (operand->width - 1))
        return field - (INT64_C(1) << operand->width);
    return field << operand->shift;
}

bool isa_operand_fits(const struct isa_operand *operand, int64_t value) {
    int64_t range = INT64_C(1) << (operand->width + operand->shift);
    if (operand->kind == ISA_KIND_SIGNED)
        return value >= -range / 2 && value < range / 2;
    unsigned registers = isa_operand_registers(operand);
    int64_t step = registers ? registers : INT64_C(1) << operand->shift;
    return value >= 0 && value < range && value % step == 0;
}

uint32_t isa_encode(const struct isa_form *form, const int64_t *values) {
    uint32_t word = form->match;
    for (unsigned index = 0; index < form->operand_count; index++) {
        const struct isa_operand *operand = &form->operands[index];
        uint32_t field = (uint32_t)values[index] >> operand->shift;
        for (unsigned n = ISA_MAX_PIECES; n-- > 0;) {
            unsigned width = operand->pieces[n].width;
            word |= (field & ((1U << width) - 1)) << operand->pieces[n].low;
            field >>= width;
        }
    }
    return word;
}

const struct isa_form *isa_first_form(enum isa_op op) {
    size_t low = 0;
    for (size_t high = ISA_FORM_COUNT; low < high;) {
        size_t middle = (low + high) / 2;
        if (isa_forms[middle].op < op)
            low = middle + 1;
        else
            high = middle;
    }
    return &isa_forms[low];
}

static void set_operand(struct isa_insn *insn, char letter, uint32_t value) {
    switch (letter) {
    case 'i': insn->i = value; break;
    case 'n': insn->n = (uint16_t)value; break;
    case 'd': insn->d = (uint8_t)value; break;
    case 'g': insn->g = (uint8_t)value; break;
    case 's': insn->s = (uint8_t)value; break;
    case 't': insn->t = (uint8_t)value; break;
    case 'u': insn->u = (uint8_t)value; break;
    case 'v': insn->v = (uint8_t)value; break;
    case 'b': insn->b = (uint8_t)value; break;
    case 'e': insn->e = (uint8_t)value; break;
    case 'o': insn->o = (uint8_t)value; break;
    case 'p': insn->p = (uint8_t)value; break;
    case 'k': insn->k = (uint8_t)value; break;
    case 'j': insn->j = (uint8_t)value; break;
    default: insn->q = (uint8_t)value; break;
    }
}

static void decode_operands(const struct isa_form *form, uint32_t word, struct isa_insn *insn) {
    *insn = (struct isa_insn){.form = form, .coissue = form->coissue && word >> 31};
    insn->d = insn->g = insn->s = insn->t = insn->u = insn->v = ISA_M_ZERO;
    insn->b = insn->e = insn->o = insn->p = insn->k = ISA_M_ZERO;
    for (unsigned index = 0; index < form->operand_count; index++) {
        const struct isa_operand *operand = &form->operands[index];
        uint32_t value = (uint32_t)isa_operand_value(operand, word);
        unsigned registers = isa_operand_registers(operand);
        if (registers > 1 && value & (registers - 1)) {
            insn->misaligned_group = true;
            value &= ~(registers - 1);
        }
        bool is_read = operand->letter != 'd' || form->op == ISA_OP_MOVZ;
        if (is_read && operand->kind <= ISA_KIND_M2)
            insn->m_reads |= (uint16_t)(((1U << registers) - 1) << value);
        if (operand->kind > ISA_KIND_M2 && (operand->letter == 'd' || operand->letter == 'g'))
            insn->a_writes |= (uint8_t)(((1U << registers) - 1) << value);
        set_operand(insn, operand->letter, value);
    }
    if (form->op == ISA_OP_LD64A32) /* it keeps the first register of its quad */
        insn->a_writes &= (uint8_t) ~(1U << insn->d);
}

bool isa_decode(uint32_t word, struct isa_insn *insn) {
    unsigned bucket = (word >> 24) & 0x7f;
    for (unsigned at = isa_bucket_start[bucket]; at < isa_bucket_start[bucket + 1]; at++) {
        const struct isa_form *form = &isa_forms[isa_bucket_forms[at]];
        if ((word & form->mask) == form->match) {
            decode_operands(form, word, insn);
            return true;
        }
    }
    return false;
}
