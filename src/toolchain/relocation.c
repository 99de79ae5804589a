#include "src/toolchain/relocation.h"

#include <string.h>

#include "sim/memory.h"

static const struct relocation_rule rules[] = {
    [RELOCATION_NONE] = {"R_COLOSSUS_NONE", NULL, 0, 0, 0, false},
    [RELOCATION_8] = {"R_COLOSSUS_8", NULL, 1, 8, 0, false},
    [RELOCATION_16] = {"R_COLOSSUS_16", NULL, 2, 16, 0, false},
    [RELOCATION_20] = {"R_COLOSSUS_20", NULL, 4, 20, 0, false},
    [RELOCATION_32] = {"R_COLOSSUS_32", NULL, 4, 32, 0, false},
    [RELOCATION_64] = {"R_COLOSSUS_64", NULL, 8, 64, 0, false},
    [RELOCATION_RELATIVE_16_S2] = {"R_COLOSSUS_RELATIVE_16_S2", "@relative@16@s2", 2, 16, 2, true},
    [RELOCATION_18_S2] = {"R_COLOSSUS_18_S2", "@abs18@s2", 4, 18, 2, false},
    [RELOCATION_19_S2] = {"R_COLOSSUS_19_S2", "@abs19@s2", 4, 19, 2, false},
    [RELOCATION_RUN] = {"R_COLOSSUS_RUN", NULL, 4, 16, 2, true},
    [RELOCATION_16_S3] = {"R_COLOSSUS_16_S3", "@16@s3", 2, 16, 3, false},
    [RELOCATION_16_S4] = {"R_COLOSSUS_16_S4", "@16@s4", 2, 16, 4, false},
    [RELOCATION_16_S5] = {"R_COLOSSUS_16_S5", "@16@s5", 2, 16, 5, false},
    [RELOCATION_21] = {"R_COLOSSUS_21", "@abs@21", 4, 21, 0, false},
};

const struct relocation_rule *relocation_rule(uint32_t type) {
    return type < COUNT_OF(rules) && rules[type].name ? &rules[type] : NULL;
}

enum relocation_type relocation_by_modifier(const char *text) {
    for (unsigned type = 0; type < COUNT_OF(rules); type++) {
        const char *modifier = rules[type].modifier;
        if (modifier && strncmp(text, modifier, strlen(modifier)) == 0)
            return type;
    }
    return RELOCATION_NONE;
}

bool relocation_field(enum relocation_type type, int64_t value, int64_t *field) {
    const struct relocation_rule *rule = &rules[type];
    uint64_t bits = (uint64_t)value - (rule->relative ? SIM_MEMORY_BASE : 0);
    *field = (int64_t)(bits >> rule->shift);
    if (rule->width == 0 || rule->width == 64)
        return true;
    if (type == RELOCATION_32 && value < 0 && value >= INT32_MIN)
        return true;
    return bits % (1U << rule->shift) == 0 && bits >> rule->shift >> rule->width == 0;
}

bool relocation_apply(enum relocation_type type, int64_t value, void *place) {
    const struct relocation_rule *rule = &rules[type];
    int64_t field;
    if (!relocation_field(type, value, &field))
        return false;
    uint64_t mask = rule->width == 64 ? UINT64_MAX : (UINT64_C(1) << rule->width) - 1;
    if (type == RELOCATION_RUN) {
        mask = 0xf0fff;
        field = (field & 0xf000) << 4 | (field & 0xfff);
    }
    uint64_t contents = 0;
    memcpy(&contents, place, rule->bytes);
    contents = (contents & ~mask) | ((uint64_t)field & mask);
    memcpy(place, &contents, rule->bytes);
    return true;
}

enum relocation_type relocation_for_operand(const struct isa_form *form,
                                            const struct isa_operand *operand,
                                            enum relocation_type modifier) {
    bool at_bottom = operand->pieces[0].low == 0 && operand->pieces[0].width == operand->width;
    if (operand->kind == ISA_KIND_ADDRESS)
        return !modifier || modifier == RELOCATION_19_S2 ? RELOCATION_19_S2 : RELOCATION_NONE;
    if (form->op == ISA_OP_RUN && operand->kind == ISA_KIND_UNSIGNED)
        return !modifier || modifier == RELOCATION_RELATIVE_16_S2 ? RELOCATION_RUN
                                                                  : RELOCATION_NONE;
    if (operand->kind != ISA_KIND_UNSIGNED || !at_bottom)
        return RELOCATION_NONE;
    if (modifier)
        return relocation_rule(modifier)->width <= operand->width ? modifier : RELOCATION_NONE;
    if (form->op == ISA_OP_RPT)
        return RELOCATION_8;
    return operand->width == 20   ? RELOCATION_20
           : operand->width == 16 ? RELOCATION_16
                                  : RELOCATION_NONE;
}
