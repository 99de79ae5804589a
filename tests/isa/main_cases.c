/* Integer, load and store forms on random operands, each beside its expected effect. */
#include <stdlib.h>
#include <string.h>

#include "tests/isa/model.h"

enum { CASES = 200, POINTER_MASK = 0x1fffff };

/* Preparing a case changes `before`; only then is `after` copied from it and changed. */
struct trial {
    struct written insn;
    struct rig_state before, after;
    uint64_t seed;
};

static bool is(const struct trial *trial, const char *mnemonic) {
    return strcmp(trial->insn.form->mnemonic, mnemonic) == 0;
}

static bool has(const struct trial *trial, char letter) {
    return written_operand(&trial->insn, letter) != NULL;
}

static uint32_t *operand_in(struct trial *trial, struct rig_state *state, char letter) {
    const struct isa_operand *operand = written_operand(&trial->insn, letter);
    bool is_m = operand->kind == ISA_KIND_M || operand->kind == ISA_KIND_M2;
    struct rig_context *context = state->contexts;
    return (is_m ? context->m : context->a) + trial->insn.operands[(int)letter];
}

static uint32_t *input(struct trial *trial, char letter) {
    return operand_in(trial, &trial->before, letter);
}

static uint32_t *output(struct trial *trial, char letter) {
    return operand_in(trial, &trial->after, letter);
}

/* A register if the form has it, or else the immediate. */
static uint32_t value_or_immediate(struct trial *trial, char letter) {
    return has(trial, letter) ? *input(trial, letter) : (uint32_t)trial->insn.operands['i'];
}

static uint32_t random_word(uint64_t *seed) {
    static const uint32_t edges[] = {0, 1, 31, 32, 0x7fffffff, 0x80000000, 0xffffffff, 0xffff};
    uint64_t bits = test_random(seed);
    return bits >> 62 == 0 ? edges[bits % 8]
                           : (uint32_t)bits >> (bits >> 62 == 1 ? bits >> 32 & 31 : 0);
}

static uint32_t leading_bits_equal_to(uint32_t x, uint32_t bit) {
    uint32_t count = 0;
    while (count < 32 && (x >> (31 - count) & 1) == bit)
        count++;
    return count;
}

static uint32_t reverse_each_byte(uint32_t x) {
    uint32_t result = 0;
    for (unsigned bit = 0; bit < 32; bit++)
        result |= (x >> bit & 1) << (bit ^ 7);
    return result;
}

static bool integer(struct trial *trial) {
    uint32_t x = has(trial, 's') ? *input(trial, 's') : 0, y = value_or_immediate(trial, 't');
    int64_t signed_x = (int32_t)x, signed_y = (int32_t)y, divisor = INT64_C(1) << y % 32;
    const struct {
        const char *mnemonic;
        int64_t result;
    } results[] = {
        {"abs", signed_x == INT32_MIN ? 0 : llabs(signed_x)},
        {"add", signed_x + signed_y},
        {"and", x & y},
        {"andc", x & ~y},
        {"atom", x},
        {"bitrev8", reverse_each_byte(x)},
        {"clz", leading_bits_equal_to(x, 0)},
        {"cmpeq", x == y},
        {"cmpne", x != y},
        {"cmpslt", signed_x < signed_y},
        {"cmpult", x < y},
        {"cms", leading_bits_equal_to(x, x >> 31) - 1},
        {"max", signed_x > signed_y ? x : y},
        {"min", signed_x < signed_y ? x : y},
        {"movz", x ? y : *input(trial, 'd')},
        {"mul", signed_x * signed_y},
        {"or", x | y},
        {"popc", __builtin_popcount(x)},
        {"setzi", y},
        {"shl", x * divisor},
        {"shr", x / divisor},
        {"shrs", (signed_x - x % divisor) / divisor},
        {"sub", has(trial, 't') ? signed_x - signed_y : signed_y - signed_x},
        {"xnor", ~(x ^ y)},
        {"xor", x ^ y},
    };
    uint64_t result = 0;
    bool known = model_permute(trial->insn.form->mnemonic, x, y, &result);
    for (size_t index = 0; index < sizeof results / sizeof *results && !known; index++) {
        known = is(trial, results[index].mnemonic);
        result = (uint64_t)results[index].result;
    }
    trial->after = trial->before;
    *output(trial, 'd') = (uint32_t)result;
    return known;
}

static void pack(uint32_t *pair, const uint32_t pointers[3]) {
    uint32_t third = pointers[2] & POINTER_MASK;
    pair[0] = (pointers[0] & POINTER_MASK) + (third % 2048 << 21);
    pair[1] = (pointers[1] & POINTER_MASK) + (third / 2048 << 21);
}

static bool tapack(struct trial *trial) {
    trial->after = trial->before;
    pack(output(trial, 'd'),
         (uint32_t[]){*input(trial, 's'), *input(trial, 't'), *input(trial, 'u')});
    return true;
}

static uint32_t random_address(struct trial *trial, unsigned window, uint32_t size) {
    return rig_window(window) +
           (uint32_t)test_random(&trial->seed) % RIG_WINDOW_BYTES / size * size;
}

static uint8_t *memory(struct rig_state *state, uint32_t address) {
    uint32_t offset = address - SIM_REGION1_BASE;
    return &state->windows[offset / RIG_WINDOW_SPACING][offset % RIG_WINDOW_SPACING];
}

/* Widening is z for zeros, s for the sign, or b for copies. */
static void load(struct trial *trial, uint32_t *words, uint32_t address, uint32_t size,
                 char widening) {
    const uint8_t *bytes = memory(&trial->before, address);
    uint8_t *result = (uint8_t *)words, fill = widening == 's' && bytes[size - 1] > 127 ? 0xff : 0;
    for (uint32_t at = 0; at < size || at < 4; at++)
        result[at] = at < size || widening == 'b' ? bytes[at % size] : fill;
}

static uint32_t size_in_name(const char *mnemonic) {
    uint32_t bits = 0;
    for (const char *at = mnemonic + strcspn(mnemonic, "1368"); *at >= '0' && *at <= '9'; at++)
        bits = 10 * bits + (uint32_t)(*at - '0');
    return bits / 8;
}

static bool plain_or_step(struct trial *trial) {
    const char *mnemonic = trial->insn.form->mnemonic;
    uint32_t size = size_in_name(mnemonic), address = random_address(trial, 0, size);
    bool steps = strstr(mnemonic, "step");
    if (steps && !has(trial, 'b'))
        *input(trial, 'p') = address;
    else if (steps)
        *input(trial, 'b') = address - *input(trial, 'p');
    else
        *input(trial, 'b') = address - (has(trial, 'e') ? *input(trial, 'e') : 0) -
                             size * value_or_immediate(trial, 'o');
    trial->after = trial->before;
    if (steps)
        *output(trial, 'p') += size * value_or_immediate(trial, 'k');
    if (mnemonic[0] == 'l')
        load(trial, output(trial, 'd'), address, size, mnemonic[2]);
    else
        memcpy(memory(&trial->after, address), input(trial, 'v'), size);
    return true;
}

static bool pace(struct trial *trial) {
    /* The bytes that each of the three pointers accesses. */
    static const struct {
        const char *mnemonic;
        uint32_t sizes[3];
    } kinds[] = {{"ld2x64pace", {8, 8, 0}},  {"ld64a32pace", {8, 4, 0}},
                 {"ld64b16pace", {8, 2, 0}}, {"ld2xst64pace", {8, 8, 8}},
                 {"ldst64pace", {8, 0, 8}},  {"st64pace", {0, 0, 8}}};
    const uint32_t *sizes = NULL;
    for (size_t index = 0; index < sizeof kinds / sizeof *kinds; index++)
        sizes = is(trial, kinds[index].mnemonic) ? kinds[index].sizes : sizes;
    if (!sizes)
        return false;
    uint32_t pointers[3], selectors = (uint32_t)trial->insn.operands['i'];
    for (unsigned index = 0; index < 3; index++)
        pointers[index] = random_address(trial, index, sizes[index] ? sizes[index] : 1);
    pack(input(trial, 'p'), pointers);
    trial->after = trial->before;
    if (sizes[0])
        load(trial, output(trial, 'd'), pointers[0], 8, 'z');
    if (sizes[1])
        load(trial, has(trial, 'g') ? output(trial, 'g') : output(trial, 'd') + 2, pointers[1],
             sizes[1], 'b');
    if (sizes[2])
        memcpy(memory(&trial->after, pointers[2]), input(trial, 'v'), 8);
    for (unsigned index = 0; index < 3; index++) {
        if (!sizes[index])
            continue;
        uint32_t field = selectors % 4 ? *input(trial, 'k') >> 10 * (selectors % 4 - 1) & 1023 : 1;
        pointers[index] += sizes[index] * (field < 512 ? field : field - 1024);
        selectors /= 4;
    }
    pack(output(trial, 'p'), pointers);
    return true;
}

static bool two_broadcast_halves(struct trial *trial) {
    uint32_t first = random_address(trial, 0, 2), second = random_address(trial, 1, 2);
    uint32_t base = rig_window(0) - 2 * (uint32_t)(test_random(&trial->seed) % 0x3000);
    uint32_t high = first - base, low = second - base, steps = *input(trial, 'e');
    *input(trial, 'b') = base;
    *input(trial, 'p') = high << 16 | low;
    trial->after = trial->before;
    load(trial, output(trial, 'd'), first, 2, 'b');
    load(trial, output(trial, 'd') + 1, second, 2, 'b');
    *output(trial, 'p') = (high + 2) << 16 | (low + 2 * (steps % 16 + 1));
    *output(trial, 'e') = steps / 16;
    return true;
}

/* One access is at the base plus half of the delta register, the other through the pointer. */
static bool delta_load(struct trial *trial) {
    if (is(trial, "ldb16b16"))
        return two_broadcast_halves(trial);
    bool dense = is(trial, "ld64a32"), paired = is(trial, "ldd16v2a32");
    uint32_t size = is(trial, "ldd16a64") ? 8 : is(trial, "ldd16b16") ? 2 : 4;
    uint32_t step = dense ? 8 : paired ? 4 : 2;
    uint32_t address = random_address(trial, 0, size), pointer = random_address(trial, 1, step);
    *input(trial, 'b') =
        address - (paired ? *input(trial, 'e') >> 16 : *input(trial, 'e') & 0xffff);
    *input(trial, 'p') = pointer;
    trial->after = trial->before;
    load(trial, output(trial, 'd') + dense, address, size, 'b');
    load(trial, dense ? output(trial, 'd') + 2 : output(trial, 'e'), pointer, step, 'z');
    *output(trial, 'p') += step;
    return true;
}

static bool prepare(struct trial *trial) {
    switch (trial->insn.form->action) {
    case ISA_DO_INTEGER:
    case ISA_DO_ATOM: return integer(trial);
    case ISA_DO_TAPACK: return tapack(trial);
    case ISA_DO_PACE: return pace(trial);
    case ISA_DO_LOAD_DELTA: return delta_load(trial);
    default: return plain_or_step(trial);
    }
}

static void randomise(struct rig_state *state, uint64_t *seed) {
    for (unsigned index = 0; index < ISA_M_WRITABLE; index++) {
        state->contexts[0].m[index] = random_word(seed);
        state->contexts[0].a[index % ISA_A_WRITABLE] = (uint32_t)test_random(seed);
    }
    for (unsigned at = 0; at < RIG_WINDOWS * RIG_WINDOW_BYTES; at++)
        state->windows[at % RIG_WINDOWS][at / RIG_WINDOWS] = (uint8_t)test_random(seed);
}

/* A form that both kinds of context have takes turns on each. */
void check_main_form(struct rig *rig, const struct isa_form *form) {
    struct trial trial = {.seed = form->match};
    bool accesses_memory = form->classes & (ISA_CLASS_LOAD | ISA_CLASS_STORE);
    for (unsigned index = 0; index < CASES; index++) {
        trial.insn = written_at_random(form, accesses_memory, &trial.seed);
        randomise(&trial.before, &trial.seed);
        if (!prepare(&trial))
            return;
        bool supervisor = form->contexts & ISA_SUPERVISOR && index % 2;
        rig_load(rig, supervisor ? RIG_SUPERVISOR : RIG_ONE_WORKER,
                 (struct rig_code){{written_word(&trial.insn)}, 1});
        rig_expect(rig, &trial.before, &trial.after, SIM_NO_FAULT);
    }
}
