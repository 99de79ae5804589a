/* Follows one path from a function's entry to the place where it stands, and keeps track of where
 * the values that the registers had on entry have gone. All paths agree on that in sound code. */
#include "src/executable/unwind.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SLOTS = 16, MOST_CANDIDATES = 64, FRAME_POINTER = 9 };

/* The bases below these are the values of the registers on entry. */
enum { BASE_ZERO = UNWIND_REGISTERS, BASE_REALIGNED, BASE_UNKNOWN };

struct term {
    uint32_t base, offset;
};

/* A word of memory that holds a register's value on entry. */
struct slot {
    struct term address;
    unsigned reg;
};

struct path {
    uint32_t pc;
    struct term registers[UNWIND_REGISTERS];
    struct slot slots[MOST_SLOTS];
    unsigned slot_count;
};

struct search {
    const struct sim_tile *tile;
    ARRAY(struct path) pending;
    struct path at_jump; /* the latest jump through a table; its pc is 0 if there was none */
    uint8_t visited[SIM_REGION0_BYTES / 4 / 8];
};

static const struct term unknown = {BASE_UNKNOWN, 0};

static bool read_word(const struct sim_tile *tile, uint32_t address, uint32_t *word) {
    const uint8_t *memory = sim_tile_peek(tile, address, sizeof *word);
    if (memory)
        memcpy(word, memory, sizeof *word);
    return memory != NULL;
}

static bool decode_at(const struct sim_tile *tile, uint32_t pc, struct isa_insn *insn) {
    uint32_t word;
    return sim_is_executable(pc) && read_word(tile, pc, &word) && isa_decode(word, insn);
}

static struct term constant(uint32_t value) { return (struct term){BASE_ZERO, value}; }

static bool is_same(struct term a, struct term b) {
    return a.base == b.base && a.offset == b.offset;
}

static struct term sum(struct term a, struct term b) {
    if (a.base != BASE_ZERO && b.base != BASE_ZERO)
        return unknown;
    return (struct term){a.base == BASE_ZERO ? b.base : a.base, a.offset + b.offset};
}

static struct term times(struct term term, uint32_t factor) {
    return term.base == BASE_ZERO ? constant(term.offset * factor) : unknown;
}

static struct term integer_result(const struct path *path, const struct isa_insn *insn) {
    struct term s = path->registers[insn->s];
    struct term t = insn->form->has_immediate ? constant(insn->i) : path->registers[insn->t];
    switch (insn->form->op) {
    case ISA_OP_SETZI: return t;
    case ISA_OP_ADD: return sum(s, t);
    case ISA_OP_SUB: return insn->form->has_immediate ? unknown : sum(s, times(t, UINT32_MAX));
    case ISA_OP_OR:
        if (s.base == BASE_ZERO && t.base == BASE_ZERO)
            return constant(s.offset | t.offset);
        return is_same(s, constant(0)) || is_same(t, constant(0)) ? sum(s, t) : unknown;
    case ISA_OP_AND:
    case ISA_OP_ANDC: return s.base == ISA_M_SP ? (struct term){BASE_REALIGNED, 0} : unknown;
    default: return unknown;
    }
}

static struct term address_of(const struct path *path, const struct isa_insn *insn) {
    const struct term *m = path->registers;
    if (insn->form->action == ISA_DO_LOAD_STEP || insn->form->action == ISA_DO_STORE_STEP)
        return sum(m[insn->b], m[insn->p]);
    struct term index = insn->form->has_immediate ? constant(insn->i) : m[insn->o];
    return sum(sum(m[insn->b], m[insn->e]), times(index, insn->form->access_bytes));
}

static void store(struct path *path, struct term address, struct term value) {
    unsigned kept = 0;
    for (unsigned at = 0; at < path->slot_count; at++)
        if (!is_same(path->slots[at].address, address))
            path->slots[kept++] = path->slots[at];
    path->slot_count = kept;
    if (address.base != BASE_UNKNOWN && value.base < BASE_ZERO && !value.offset &&
        kept < MOST_SLOTS)
        path->slots[path->slot_count++] = (struct slot){address, value.base};
}

static struct term load(const struct path *path, struct term address) {
    for (unsigned at = 0; at < path->slot_count; at++)
        if (is_same(path->slots[at].address, address))
            return (struct term){path->slots[at].reg, 0};
    return unknown;
}

static void set(struct path *path, unsigned reg, struct term value) {
    if (reg < ISA_M_WRITABLE || (reg >= UNWIND_A && reg < UNWIND_A + ISA_A_WRITABLE))
        path->registers[reg] = value;
}

/* Of the registers that the instruction writes. */
static void forget_results(struct path *path, const struct isa_insn *insn) {
    const struct isa_form *form = insn->form;
    for (unsigned at = 0; at < form->operand_count; at++) {
        const struct isa_operand *operand = &form->operands[at];
        unsigned reg = ISA_M_ZERO;
        if (operand->letter == 'd' && operand->kind <= ISA_KIND_M2)
            reg = insn->d;
        else if (operand->letter == 'p')
            reg = insn->p;
        else if (operand->letter == 'e' && form->action == ISA_DO_LOAD_DELTA)
            reg = insn->e;
        else if (operand->letter == 's' && form->op == ISA_OP_BRNZDEC)
            reg = insn->s;
        set(path, reg, unknown);
        if (operand->kind == ISA_KIND_M2 && reg != ISA_M_ZERO)
            set(path, reg + 1, unknown);
    }
    for (unsigned left = insn->a_writes; left; left &= left - 1)
        set(path, UNWIND_A + (unsigned)__builtin_ctz(left), unknown);
}

static void follow(struct path *path, const struct isa_insn *insn) {
    const struct isa_form *form = insn->form;
    const struct path before = *path;
    forget_results(path, insn);
    if (form->action == ISA_DO_INTEGER)
        set(path, insn->d, integer_result(&before, insn));
    bool loads = form->action == ISA_DO_LOAD || form->action == ISA_DO_LOAD_STEP;
    bool stores = form->action == ISA_DO_STORE || form->action == ISA_DO_STORE_STEP;
    unsigned file = form->data_words ? UNWIND_A : 0;
    for (unsigned word = 0; (loads || stores) && word < form->access_bytes / 4U; word++) {
        struct term address = sum(address_of(&before, insn), constant(4 * word));
        if (stores)
            store(path, address, before.registers[(file + insn->v + word) % UNWIND_REGISTERS]);
        else
            set(path, file + insn->d + word, load(path, address));
    }
    if ((form->action == ISA_DO_LOAD_STEP || form->action == ISA_DO_STORE_STEP) &&
        form->has_immediate)
        set(path, insn->p, sum(before.registers[insn->p], constant(insn->i * form->access_bytes)));
}

/* Follows an issue group, and notes the other way that a branch may go. False at a path's end. */
static bool step(struct search *search, struct path *path) {
    struct isa_insn insn, aux;
    if (!decode_at(search->tile, path->pc, &insn))
        return false;
    follow(path, &insn);
    if (insn.coissue && decode_at(search->tile, path->pc + 4, &aux))
        follow(path, &aux);
    path->pc += insn.coissue || insn.form->op == ISA_OP_SENDPICP ? 8 : 4;
    if (insn.form->action != ISA_DO_BRANCH || insn.form->op == ISA_OP_CALL)
        return insn.form->action != ISA_DO_EXIT && insn.form->action != ISA_DO_TRAP;
    if (insn.form->op == ISA_OP_BR) {
        bool is_call = is_same(path->registers[ISA_M_LR], constant(path->pc));
        if (!is_call && path->registers[insn.s].base == BASE_UNKNOWN)
            search->at_jump = *path;
        return is_call;
    }
    struct path *taken = insn.form->op == ISA_OP_BRI ? path : ARRAY_PUSH(search->pending);
    if (taken) {
        *taken = *path;
        taken->pc = insn.i;
    }
    return true;
}

static bool visit(struct search *search, uint32_t pc) {
    uint32_t word = (pc - SIM_MEMORY_BASE) / 4;
    if (!sim_is_executable(pc) || search->visited[word / 8] >> word % 8 & 1)
        return false;
    search->visited[word / 8] |= (uint8_t)(1U << word % 8);
    return true;
}

static bool find_path(const struct sim_tile *tile, uint32_t entry, uint32_t goal,
                      struct path *path) {
    struct search search = {.tile = tile};
    *path = (struct path){.pc = entry};
    for (unsigned reg = 0; reg < UNWIND_REGISTERS; reg++)
        path->registers[reg] = reg == ISA_M_ZERO ? constant(0) : (struct term){reg, 0};
    bool is_found = entry == goal;
    while (!is_found) {
        if (!visit(&search, path->pc) || !step(&search, path)) {
            if (!search.pending.count)
                break;
            *path = search.pending.items[--search.pending.count];
        }
        is_found = path->pc == goal;
    }
    free(search.pending.items);
    if (!is_found)
        *path = search.at_jump;
    return path->pc != 0;
}

/* The values of the bases, as far as they are known. */
struct solution {
    uint32_t values[BASE_UNKNOWN];
    uint64_t known;
};

static void learn(struct solution *solution, struct term term, uint32_t value) {
    if (term.base == BASE_UNKNOWN || solution->known >> term.base & 1)
        return;
    solution->known |= UINT64_C(1) << term.base;
    solution->values[term.base] = value - term.offset;
}

static void learn_from_register(struct solution *solution, const struct path *path,
                                const struct activation *callee, unsigned reg) {
    if (callee->known >> reg & 1)
        learn(solution, path->registers[reg], callee->registers[reg]);
}

static void learn_from_slots(struct solution *solution, const struct sim_tile *tile,
                             const struct path *path) {
    for (unsigned at = 0; at < path->slot_count; at++) {
        struct slot slot = path->slots[at];
        uint32_t word;
        if (solution->known >> slot.address.base & 1 &&
            read_word(tile, solution->values[slot.address.base] + slot.address.offset, &word))
            learn(solution, (struct term){slot.reg, 0}, word);
    }
}

/* A register that was saved may have changed off the path, in a call or a loop's later part, so
 * memory is trusted before it. */
static struct solution solve(const struct sim_tile *tile, const struct path *path,
                             const struct activation *callee) {
    struct solution solution = {.known = UINT64_C(1) << BASE_ZERO};
    for (unsigned reg = ISA_M_SP; reg <= ISA_M_ZERO; reg++)
        learn_from_register(&solution, path, callee, reg);
    if (path->registers[FRAME_POINTER].base == ISA_M_SP)
        learn_from_register(&solution, path, callee, FRAME_POINTER);
    learn_from_slots(&solution, tile, path);
    for (unsigned reg = UNWIND_REGISTERS; reg-- > 0;)
        learn_from_register(&solution, path, callee, reg);
    return solution;
}

/* The branch that left `resumes` in the register, or 0. A label is known to start a function only
 * if that branch names it, or if it has a size. */
static uint32_t find_call(const struct sim_tile *tile, unsigned reg, uint32_t resumes,
                          uint32_t entry, bool is_function) {
    for (uint32_t bytes = 4; bytes <= 8; bytes += 4) {
        struct isa_insn insn;
        if (!decode_at(tile, resumes - bytes, &insn) || insn.coissue != (bytes == 8))
            continue;
        bool is_call = insn.form->op == ISA_OP_CALL && insn.d == reg;
        if ((is_call && insn.i == entry) ||
            (is_function && reg == ISA_M_LR && (is_call || insn.form->op == ISA_OP_BR)))
            return resumes - bytes;
    }
    return 0;
}

static bool unwind_from(const struct sim_tile *tile, uint32_t entry, bool is_function,
                        struct activation *activation) {
    struct path path;
    if (!find_path(tile, entry, activation->pc, &path))
        return false;
    struct solution solution = solve(tile, &path, activation);
    for (unsigned reg = ISA_M_LR + 1; reg-- > 0;) {
        uint32_t resumes = solution.known >> reg & 1 ? solution.values[reg] : 0;
        uint32_t call = resumes ? find_call(tile, reg, resumes, entry, is_function) : 0;
        if (!call)
            continue;
        *activation = (struct activation){call, resumes, {0}, (uint32_t)solution.known};
        memcpy(activation->registers, solution.values, sizeof activation->registers);
        activation->known = (activation->known & ~(1U << reg)) | 1U << ISA_M_ZERO;
        return true;
    }
    return false;
}

struct activation activation_of(const struct sim_tile *tile, unsigned context, uint32_t pc) {
    const struct sim_worker *worker = context == SIM_SUPERVISOR ? NULL : &tile->workers[context];
    struct activation activation = {.pc = pc, .known = worker ? UINT32_MAX : UINT16_MAX};
    memcpy(activation.registers, worker ? worker->m : tile->supervisor.m, sizeof worker->m);
    if (worker)
        memcpy(activation.registers + UNWIND_A, worker->a, sizeof worker->a);
    return activation;
}

bool unwind(const struct tile_program *program, const struct sim_tile *tile, unsigned context,
            struct activation *activation) {
    uint32_t outermost = context == SIM_SUPERVISOR ? program->entry : tile->workers[context].entry;
    struct tile_symbol symbol = {.address = activation->pc + 4};
    for (unsigned tried = 0; tried < MOST_CANDIDATES; tried++) {
        if (!tile_program_symbol_at(program, symbol.address - 4, &symbol) || !symbol.is_code ||
            symbol.address == outermost)
            return false;
        const struct image_symbol *linked = image_symbol_at(program->image, symbol.address);
        bool is_function = linked && linked->address == symbol.address && linked->size;
        bool is_found = unwind_from(tile, symbol.address, is_function, activation);
        if (is_found || is_function)
            return is_found;
    }
    return false;
}
