/* Instructions as the tests choose them, before any decoder has seen them. */
#include <string.h>

#include "tests/isa/model.h"

static int64_t random_immediate(const struct isa_operand *operand, uint64_t *seed) {
    int64_t range = INT64_C(1) << operand->width;
    int64_t field = (int64_t)(test_random(seed) % (uint64_t)range);
    if (test_random(seed) % 4 == 0)
        field = field % 2 ? range - 1 : 0;
    return operand->kind == ISA_KIND_SIGNED ? field - range / 2 : field << operand->shift;
}

/* Unless they must be distinct, some are the zero registers. */
static int64_t random_register(const struct isa_operand *operand, unsigned *taken, uint64_t *seed) {
    unsigned size = isa_operand_registers(operand);
    bool is_m = operand->kind == ISA_KIND_M || operand->kind == ISA_KIND_M2;
    if (!taken && size < 4 && test_random(seed) % 16 == 0)
        return 16 - size;
    for (;;) {
        unsigned first = test_random(seed) % (is_m ? ISA_M_WRITABLE : ISA_A_WRITABLE) / size * size;
        unsigned mask = ((1U << size) - 1) << first << (is_m ? 16 : 0);
        if (!taken)
            return first;
        if (!(*taken & mask)) {
            *taken |= mask;
            return first;
        }
    }
}

struct written written_at_random(const struct isa_form *form, bool distinct, uint64_t *seed) {
    struct written insn = {.form = form};
    unsigned taken = 0;
    for (unsigned index = 0; index < form->operand_count; index++) {
        const struct isa_operand *operand = &form->operands[index];
        insn.operands[(int)operand->letter] =
            isa_operand_registers(operand)
                ? random_register(operand, distinct ? &taken : NULL, seed)
                : random_immediate(operand, seed);
    }
    return insn;
}

uint32_t written_word(const struct written *insn) {
    int64_t values[ISA_MAX_OPERANDS] = {0};
    for (unsigned index = 0; index < insn->form->operand_count; index++)
        values[index] = insn->operands[(int)insn->form->operands[index].letter];
    return isa_encode(insn->form, values);
}

const struct isa_operand *written_operand(const struct written *insn, char letter) {
    for (unsigned index = 0; index < insn->form->operand_count; index++)
        if (insn->form->operands[index].letter == letter)
            return &insn->form->operands[index];
    return NULL;
}

struct mnemonic mnemonic_parts(const char *mnemonic, uint32_t nfmt) {
    struct mnemonic parts = {.lanes = 1, .operation = mnemonic};
    if (mnemonic[0] != 'f')
        return parts;
    parts.format = mnemonic[1] == '8'   ? &REAL_F8[nfmt >> 1]
                   : mnemonic[1] == '1' ? &REAL_F16
                                        : &REAL_F32;
    parts.operation += mnemonic[1] == '8' ? 2 : 3;
    if (parts.operation[0] == 'v') {
        parts.lanes = (unsigned)(parts.operation[1] - '0');
        parts.operation += 2;
    }
    return parts;
}

/* Each digit picks a lane of the first source followed by the second. */
bool model_permute(const char *mnemonic, uint64_t x, uint64_t y, uint64_t *result) {
    static const struct {
        const char *mnemonic;
        unsigned bits;
        const char *picks;
    } permutes[] = {{"sort4x32lo", 32, "02"}, {"sort4x32hi", 32, "13"}, {"roll32", 32, "12"},
                    {"sort4x16lo", 16, "02"}, {"sort4x16hi", 16, "13"}, {"roll16", 16, "12"},
                    {"sort8x8lo", 8, "0246"}, {"sort8x8hi", 8, "1357"}, {"roll8r", 8, "1234"},
                    {"shuf8x8lo", 8, "0415"}, {"shuf8x8hi", 8, "2637"}, {"roll8l", 8, "3456"},
                    {"sort8", 8, "0213"},     {"swap8", 8, "1032"}};
    for (size_t index = 0; index < sizeof permutes / sizeof *permutes; index++) {
        if (strcmp(mnemonic, permutes[index].mnemonic) != 0)
            continue;
        unsigned bits = permutes[index].bits, lanes = (unsigned)strlen(permutes[index].picks);
        *result = 0;
        for (unsigned lane = 0; lane < lanes; lane++) {
            unsigned pick = (unsigned)(permutes[index].picks[lane] - '0');
            uint64_t source = (pick < lanes ? x : y) >> (pick % lanes * bits);
            *result |= source % (UINT64_C(1) << bits) << (lane * bits);
        }
        return true;
    }
    return false;
}
