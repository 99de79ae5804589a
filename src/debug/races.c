/* Finds contexts that share a word between two syncs, at least one of them writing it.
 *
 * Kernels read ahead into their neighbours' data on purpose, so a load counts only once its value
 * is used: stored, accumulated or branched on. Until then it travels with the registers. */
#include <stdlib.h>
#include <string.h>

#include "isa/csr.h"
#include "src/debug/watched.h"

enum { MOST_PENDING = 4 };

struct touch {
    uint32_t pc; /* 0 if there was none */
    uint32_t context : 3;
    uint32_t launches : 29; /* since the last sync, by then */
};

struct word_history {
    struct touch writer, readers[2];
    uint32_t value;
    uint8_t writers; /* a bit for each context that wrote this same value */
};

struct pending_load {
    uint32_t address, pc;
};

/* The latest loads that a register's value comes from, oldest first. */
struct ancestry {
    struct pending_load loads[MOST_PENDING];
    unsigned count;
};

struct races {
    struct word_history **pages;
    size_t page_count;
    uint32_t launches;
    uint32_t launched_as[SIM_MAX_WORKERS]; /* what `launches` became as each was started */
    unsigned running;                      /* a bit for each worker */
    bool awaits_workers;
    struct ancestry ancestries[SIM_MAX_WORKERS][FLOW_REGISTERS];
};

struct turn {
    struct watched *watched;
    const struct sim_issue *issue;
    struct ancestry *registers;
};

struct races *races_create(const struct watched *watched) {
    struct races *races = calloc(1, sizeof *races);
    if (!races)
        return NULL;
    races->page_count = watched_page_count(watched);
    races->pages = (struct word_history **)calloc(races->page_count, sizeof *races->pages);
    if (races->pages)
        return races;
    free(races);
    return NULL;
}

static void forget_history(struct races *races) {
    for (size_t index = 0; races->launches && index < races->page_count; index++) {
        free(races->pages[index]);
        races->pages[index] = NULL;
    }
    races->launches = 0;
}

void races_reset(struct races *races) {
    forget_history(races);
    races->running = 0;
}

void races_destroy(struct races *races) {
    if (!races)
        return;
    forget_history(races);
    free((void *)races->pages);
    free(races);
}

static struct word_history *history_of(struct watched *watched, uint32_t address) {
    struct word_history **page = &watched->races->pages[(address - SIM_MEMORY_BASE) / PAGE_BYTES];
    if (!*page)
        *page = calloc(PAGE_WORDS, sizeof **page);
    watched->findings.out_of_memory |= !*page;
    return *page ? *page + address % PAGE_BYTES / 4 : NULL;
}

/* What the supervisor did before it started a worker comes before all that the worker does. */
static bool is_unordered(const struct races *races, struct touch earlier, unsigned context) {
    return earlier.pc && earlier.context != context &&
           (earlier.context != SIM_SUPERVISOR || earlier.launches >= races->launched_as[context]);
}

static void report(const struct turn *turn, const char *cause, uint32_t address, struct touch own,
                   struct touch other) {
    uint32_t tile = turn->watched->program->tile;
    findings_add(&turn->watched->findings,
                 &(struct finding){.kind = FINDING_RACE,
                                   .cause = cause,
                                   .cycle = turn->issue->cycle,
                                   .culprit = {tile, own.pc, own.context},
                                   .other = {tile, other.pc, other.context},
                                   .other_role = "against",
                                   .address = address});
}

static struct touch touch_by(const struct turn *turn, uint32_t pc) {
    return (struct touch){pc, turn->issue->context, turn->watched->races->launches};
}

static const char read_and_write[] =
    "one context reads a word that another writes, with no sync between";

static void count_load(const struct turn *turn, struct pending_load load) {
    struct word_history *word = history_of(turn->watched, load.address);
    struct touch own = touch_by(turn, load.pc);
    if (!word || word->writers >> own.context & 1)
        return;
    if (is_unordered(turn->watched->races, word->writer, own.context))
        report(turn, read_and_write, load.address, own, word->writer);
    word->readers[word->readers[0].pc && word->readers[0].context != own.context] = own;
}

static void count_store(const struct turn *turn, uint32_t address) {
    const struct races *races = turn->watched->races;
    struct word_history *word = history_of(turn->watched, address);
    if (!word)
        return;
    struct touch own = touch_by(turn, turn->issue->pc);
    uint32_t value;
    memcpy(&value, sim_tile_peek(turn->watched->tile, address, sizeof value), sizeof value);
    bool repeats = word->writers && value == word->value;
    bool is_shared = word->writers & (word->writers - 1);
    if (!repeats && is_unordered(races, word->writer, own.context))
        report(turn, "two contexts write different values to one word, with no sync between",
               address, own, word->writer);
    for (size_t index = 0; index < COUNT_OF(word->readers); index++)
        if (is_unordered(races, word->readers[index], own.context))
            report(turn, read_and_write, address, own, word->readers[index]);
    if (!repeats || !is_shared)
        word->writer = own;
    word->writers = (uint8_t)((repeats ? word->writers : 0) | 1U << own.context);
    word->value = value;
}

/* `registers` has a bit for each. */
static void use(const struct turn *turn, uint32_t registers) {
    for (; registers; registers &= registers - 1) {
        struct ancestry *ancestry = &turn->registers[__builtin_ctz(registers)];
        for (unsigned index = 0; index < ancestry->count; index++)
            count_load(turn, ancestry->loads[index]);
        ancestry->count = 0;
    }
}

/* Reading ahead is the last thing that a loop does, so a load that many have followed is real. */
static void remember(const struct turn *turn, struct ancestry *ancestry, struct pending_load load) {
    for (unsigned index = 0; index < ancestry->count; index++)
        if (ancestry->loads[index].address == load.address)
            return;
    if (ancestry->count == MOST_PENDING) {
        count_load(turn, ancestry->loads[0]);
        memmove(ancestry->loads, ancestry->loads + 1, --ancestry->count * sizeof load);
    }
    ancestry->loads[ancestry->count++] = load;
}

static void inherit(const struct turn *turn, struct ancestry *heir, const struct ancestry *from) {
    for (unsigned index = 0; index < from->count; index++)
        remember(turn, heir, from->loads[index]);
}

/* The register with the longest history goes first, so that the newest loads stay pending. */
static struct ancestry merge(const struct turn *turn, uint32_t registers) {
    const struct ancestry *longest = NULL;
    for (uint32_t left = registers; left; left &= left - 1)
        if (!longest || turn->registers[__builtin_ctz(left)].count > longest->count)
            longest = &turn->registers[__builtin_ctz(left)];
    struct ancestry merged = longest ? *longest : (struct ancestry){0};
    for (uint32_t left = registers; left; left &= left - 1)
        if (&turn->registers[__builtin_ctz(left)] != longest)
            inherit(turn, &merged, &turn->registers[__builtin_ctz(left)]);
    return merged;
}

static void assign(const struct turn *turn, unsigned reg, const struct ancestry *ancestry) {
    if (flow_is_writable(reg))
        turn->registers[reg] = *ancestry;
}

static uint32_t a_registers(unsigned first, unsigned words) {
    return ((1U << words) - 1) << first << FLOW_A;
}

/* The registers that one word of an aux instruction's result comes from. */
static uint32_t sources_of(const struct isa_insn *insn, unsigned word) {
    const struct isa_form *form = insn->form;
    switch (form->op) {
    case ISA_OP_ROLL32: return a_registers(word ? insn->t : insn->s + 1U, 1);
    case ISA_OP_SORT4X32LO: return a_registers(word ? insn->t : insn->s, 1);
    case ISA_OP_SORT4X32HI: return a_registers((word ? insn->t : insn->s) + 1U, 1);
    default: break;
    }
    bool is_pair = form->data_words == 2;
    return (is_pair && form->s_words == 2 ? a_registers(insn->s + word, 1)
                                          : a_registers(insn->s, form->s_words)) |
           (is_pair && form->t_words == 2 ? a_registers(insn->t + word, 1)
                                          : a_registers(insn->t, form->t_words));
}

/* These give out what went in several instructions before, and are drained with any data. */
static bool is_pipelined(const struct isa_form *form) {
    switch (form->op) {
    case ISA_OP_F16V2GINA:
    case ISA_OP_F32V2GINA:
    case ISA_OP_F16V4MIX:
    case ISA_OP_F32V2AXPY: return true;
    default: return form->has_immediate && form->t_words && form->data_words;
    }
}

static void follow_aux(const struct turn *turn, const struct isa_insn *insn,
                       struct ancestry results[2]) {
    if (insn->form->data_words == 0)
        use(turn, sources_of(insn, 0));
    for (unsigned word = 0; word < insn->form->data_words; word++)
        results[word] = merge(turn, is_pipelined(insn->form) ? 0 : sources_of(insn, word));
}

static void follow_memory(const struct turn *turn, const struct flow *flow) {
    const struct move *last = &flow->moves[flow->count - 1];
    if (last->access.is_store)
        use(turn, flow->address_registers | ((1U << move_words(*last)) - 1) << last->reg);
    struct ancestry address = merge(turn, flow->address_registers);
    for (const struct move *move = flow->moves; move <= last; move++) {
        for (unsigned word = 0; word < move_words(*move); word++) {
            uint32_t at = (move->access.address & ~3U) + 4 * word;
            struct ancestry loaded = address;
            if (move->access.is_store) {
                count_store(turn, at);
            } else {
                remember(turn, &loaded, (struct pending_load){at, turn->issue->pc});
                assign(turn, move->reg + word, &loaded);
            }
        }
    }
}

static void follow_main(const struct turn *turn, const struct flow *flow) {
    const struct isa_insn *insn = turn->issue->main;
    use(turn, flow_steering_registers(insn));
    if (flow->count) {
        follow_memory(turn, flow);
    } else if (insn->form->action == ISA_DO_EXIT) {
        turn->watched->races->running &= ~(1U << turn->issue->context);
        for (unsigned reg = 0; reg < FLOW_REGISTERS; reg++)
            turn->registers[reg].count = 0;
    } else {
        struct ancestry merged = merge(
            turn, insn->form->action == ISA_DO_ATOM ? a_registers(insn->s, 1) : insn->m_reads);
        for (unsigned left = turn->issue->m_written; left; left &= left - 1)
            assign(turn, (unsigned)__builtin_ctz(left), &merged);
    }
}

static void note_launch(struct races *races, const struct sim_tile *tile) {
    races->launches++;
    for (unsigned worker = 0; worker < SIM_MAX_WORKERS; worker++) {
        if (tile->workers[worker].running && !(races->running >> worker & 1)) {
            races->running |= 1U << worker;
            races->launched_as[worker] = races->launches;
        }
    }
}

static void follow_supervisor(const struct turn *turn, const struct flow *flow) {
    struct races *races = turn->watched->races;
    const struct isa_insn *insn = turn->issue->main;
    if ((races->awaits_workers && !races->running) || insn->form->op == ISA_OP_RUNALL)
        forget_history(races);
    races->awaits_workers = insn->form->action == ISA_DO_SYNC ||
                            (insn->form->action == ISA_DO_GET && insn->i == CSR_CTXT_STS);
    if (insn->form->action == ISA_DO_LAUNCH)
        note_launch(races, turn->watched->tile);
    for (unsigned word = 0; races->launches && flow->count && word < move_words(flow->moves[0]);
         word++) {
        uint32_t at = (flow->moves[0].access.address & ~3U) + 4 * word;
        if (flow->moves[0].access.is_store)
            count_store(turn, at);
        else
            count_load(turn, (struct pending_load){at, turn->issue->pc});
    }
}

void races_issue(struct watched *watched, const struct sim_issue *issue, const struct flow *flow) {
    struct turn turn = {watched, issue, NULL};
    if (issue->context == SIM_SUPERVISOR) {
        follow_supervisor(&turn, flow);
        return;
    }
    turn.registers = watched->races->ancestries[issue->context];
    struct ancestry results[2];
    if (issue->aux)
        follow_aux(&turn, issue->aux, results);
    if (issue->main)
        follow_main(&turn, flow);
    for (unsigned word = 0; issue->aux && word < issue->aux->form->data_words; word++)
        assign(&turn, FLOW_A + issue->aux->d + word, &results[word]);
}
