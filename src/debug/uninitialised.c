/* Follows uninitialised data through a tile. Each instruction runs a second time on a twin of the
 * machine whose uninitialised memory holds ones, which are NaNs, and the bits in which the twin
 * differs are tainted. So data that is read and then masked, shifted out or left in the AMP's
 * pipeline does no harm here, as on hardware. */
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "isa/integer.h"
#include "isa/operands.h"
#include "src/debug/shadow_memory.h"

enum { LONGEST_FLIGHT = 8192 /* cycles from a send to its store, on any target */ };

struct shadow_context {
    struct taint taints[FLOW_REGISTERS];
    uint32_t tainted;                /* a bit for each register */
    uint32_t values[FLOW_REGISTERS]; /* the real ones, before the instruction at hand */
    struct isa_fpu twin_fpu;
    struct taint fpu_taint; /* the last that went into it */
};

struct tainted_item {
    uint64_t cycle;
    struct taint words[4];
};

struct shadow {
    struct shadow_memory memory;
    struct shadow_context contexts[SIM_CONTEXTS];
    uint64_t twin_weights[ISA_WEIGHT_WORDS];
    struct taint weight_taint;
    uv_mutex_t lock; /* for `sent`, which receivers read from their own threads */
    ARRAY(struct tainted_item) sent;
};

struct shadow *shadow_create(const struct watched *watched) {
    struct shadow *shadow = calloc(1, sizeof *shadow);
    if (!shadow || uv_mutex_init(&shadow->lock) != 0) {
        free(shadow);
        return NULL;
    }
    if (shadow_memory_init(&shadow->memory, watched_page_count(watched)))
        return shadow;
    shadow_destroy(shadow);
    return NULL;
}

void shadow_destroy(struct shadow *shadow) {
    if (!shadow)
        return;
    shadow_memory_free(&shadow->memory);
    uv_mutex_destroy(&shadow->lock);
    free(shadow->sent.items);
    free(shadow);
}

void shadow_reset(struct watched *watched) {
    struct shadow_context *supervisor = &watched->shadow->contexts[SIM_SUPERVISOR];
    *supervisor = (struct shadow_context){0};
    memcpy(supervisor->values, watched->tile->supervisor.m, sizeof watched->tile->supervisor.m);
    struct shadow *shadow = watched->shadow;
    for (unsigned id = 0; id < SIM_MAX_WORKERS; id++) {
        const struct sim_worker *worker = &watched->tile->workers[id];
        struct shadow_context *own = &shadow->contexts[id];
        memcpy(own->values, worker->m, sizeof worker->m);
        memcpy(own->values + FLOW_A, worker->a, sizeof worker->a);
        if (!own->fpu_taint.bits && !shadow->weight_taint.bits)
            own->twin_fpu = worker->fpu;
        own->twin_fpu.weights = shadow->twin_weights;
    }
    if (!shadow->weight_taint.bits)
        memcpy(shadow->twin_weights, watched->tile->weights, sizeof shadow->twin_weights);
    shadow->sent.count = 0;
}

/* `registers` has a bit for each. */
static const struct taint *first_taint(const struct shadow_context *own, uint32_t registers) {
    registers &= own->tainted;
    return registers ? &own->taints[__builtin_ctz(registers)] : NULL;
}

static struct taint with_bits(const struct taint *source, uint32_t bits) {
    return source ? (struct taint){bits, source->source, source->address} : (struct taint){0};
}

static void set_taint(struct shadow_context *own, unsigned reg, struct taint taint) {
    if (!flow_is_writable(reg) || !(taint.bits || own->tainted >> reg & 1))
        return;
    own->taints[reg] = taint;
    own->tainted = (own->tainted & ~(1U << reg)) | (uint32_t)(taint.bits != 0) << reg;
}

static void make_twin_registers(const struct shadow_context *own, unsigned first, uint32_t *twin) {
    for (unsigned reg = 0; reg < FLOW_A; reg++)
        twin[reg] = own->values[first + reg] ^ own->taints[first + reg].bits;
}

static void report(struct watched *watched, const struct sim_issue *issue, const char *cause,
                   const struct taint *taint) {
    bool is_local = taint->source.tile == watched->program->tile;
    findings_add(&watched->findings, &(struct finding){.kind = FINDING_UNINITIALISED,
                                                       .cause = cause,
                                                       .cycle = issue->cycle,
                                                       .culprit = culprit_of(watched, issue),
                                                       .other = taint->source,
                                                       .other_role = "read by",
                                                       .address = is_local ? taint->address : 0});
}

/* One twin value cannot show that these depend on their operands, since it may compare alike. */
static bool compares(const struct isa_form *form) { return form->compared_bits != 0; }

static void follow_integer(struct shadow_context *own, const struct isa_insn *insn) {
    const struct taint *source = first_taint(own, insn->m_reads);
    uint32_t bits = 0;
    if (source) {
        uint32_t twin[FLOW_A];
        make_twin_registers(own, 0, twin);
        bits = isa_integer_result(insn, twin) ^ isa_integer_result(insn, own->values);
        bits |= compares(insn->form);
    }
    set_taint(own, insn->d, with_bits(source, bits));
}

/* The lanes of word `word` of a lane-by-lane comparison that have a tainted operand. */
static uint32_t compared_lanes(const struct shadow_context *own, const struct isa_insn *insn,
                               unsigned word) {
    const struct isa_form *form = insn->form;
    if (form->t_words != form->data_words && form->s_words != form->data_words)
        return 0;
    bool pairs_up = form->t_words == form->data_words && !form->t_is_bounds;
    bool is_plain =
        form->s_words == form->data_words && form->broadcast == ISA_BROADCAST_NONE && form->t_words;
    uint32_t bits = (is_plain ? own->taints[FLOW_A + insn->s + word].bits : 0) |
                    (pairs_up ? own->taints[FLOW_A + insn->t + word].bits : 0);
    if (form->compared_bits == 32)
        return bits ? UINT32_MAX : 0;
    return (bits & 0xffff ? 0xffff : 0) | (bits >> 16 ? 0xffff0000 : 0);
}

/* Gives the taints of the result's words. */
static void follow_aux(struct shadow *shadow, const struct sim_worker *worker, unsigned context,
                       const struct isa_insn *insn, struct taint results[2]) {
    struct shadow_context *own = &shadow->contexts[context];
    const struct isa_form *form = insn->form;
    uint32_t operands = ((1U << form->s_words) - 1) << insn->s | ((1U << form->t_words) - 1)
                                                                     << insn->t;
    const struct taint *source = first_taint(own, operands << FLOW_A);
    uint32_t twin[FLOW_A];
    if (source)
        make_twin_registers(own, FLOW_A, twin);
    struct isa_fpu *fpu = &own->twin_fpu;
    fpu->ctl = worker->fpu.ctl;
    fpu->sts = worker->fpu.sts;
    fpu->nfmt = worker->fpu.nfmt;
    fpu->scl = worker->fpu.scl;
    uint64_t value = isa_call_handler(fpu, source ? twin : own->values + FLOW_A, insn);
    memcpy(fpu->prng, worker->fpu.prng, sizeof fpu->prng);
    if (source)
        own->fpu_taint = *source;
    const struct taint *earlier = own->fpu_taint.bits ? &own->fpu_taint : &shadow->weight_taint;
    for (unsigned word = 0; word < form->data_words; word++) {
        uint32_t bits = (uint32_t)(value >> 32 * word) ^ worker->a[(insn->d + word) % FLOW_A];
        if (source && compares(form))
            bits |= compared_lanes(own, insn, word);
        results[word] = with_bits(source ? source : earlier->bits ? earlier : NULL, bits);
    }
}

static struct taint read_taint(const struct watched *watched, uint32_t address,
                               struct culprit reader) {
    struct taint taint = shadow_memory_read(&watched->shadow->memory, address).taint;
    if (taint.bits && !taint.source.pc)
        return (struct taint){taint.bits, reader, address};
    return taint;
}

static uint32_t widen(struct move move, uint32_t bits) {
    unsigned spare = 32 - 8 * move.access.bytes;
    bits = bits >> 8 * (move.access.address % 4) << spare;
    if (move.widening == ISA_WIDEN_SIGNED)
        return (uint32_t)((int32_t)bits >> spare);
    bits >>= spare;
    return move.widening == ISA_WIDEN_ZERO ? bits
                                           : bits * (move.access.bytes == 1 ? 0x01010101 : 0x10001);
}

static void load_weights(struct watched *watched, const struct sim_issue *issue, struct move move) {
    struct shadow *shadow = watched->shadow;
    for (unsigned word = 0; word < move_words(move); word++) {
        struct taint taint =
            read_taint(watched, move.access.address + 4 * word, culprit_of(watched, issue));
        unsigned index = issue->main->i + word / 2;
        if (word % 2 == 0)
            shadow->twin_weights[index] = watched->tile->weights[index];
        shadow->twin_weights[index] ^= (uint64_t)taint.bits << 32 * (word % 2);
        if (taint.bits)
            shadow->weight_taint = taint;
    }
}

static void load(struct watched *watched, const struct sim_issue *issue, struct move move,
                 struct taint address_taint) {
    for (unsigned word = 0; word < move_words(move); word++) {
        struct taint taint =
            read_taint(watched, move.access.address + 4 * word, culprit_of(watched, issue));
        if (move.access.bytes < 4)
            taint.bits = widen(move, taint.bits);
        set_taint(&watched->shadow->contexts[issue->context], move.reg + word,
                  address_taint.bits ? address_taint : taint);
    }
}

static void follow_memory(struct watched *watched, const struct sim_issue *issue,
                          const struct flow *flow) {
    struct shadow_context *own = &watched->shadow->contexts[issue->context];
    struct taint address_taint = with_bits(first_taint(own, flow->address_registers), UINT32_MAX);
    const struct move *last = &flow->moves[flow->count - 1];
    struct taint stored[2] = {{0}, {0}};
    for (unsigned word = 0; last->access.is_store && word < move_words(*last); word++)
        if (flow_is_writable(last->reg + word))
            stored[word] = own->taints[last->reg + word];
    if (last->access.is_store && address_taint.bits)
        report(watched, issue, "it decides where a store goes", &address_taint);
    for (const struct move *move = flow->moves; move <= last && !move->access.is_store; move++) {
        if (move->reg == FLOW_WEIGHTS)
            load_weights(watched, issue, *move);
        else
            load(watched, issue, *move, address_taint);
    }
    for (unsigned word = 0; last->access.is_store && word < move_words(*last); word++)
        shadow_memory_write(&watched->shadow->memory, last->access.address + 4 * word,
                            (struct shadow_word){stored[word], issue->pc, issue->context});
}

static void follow_main(struct watched *watched, const struct sim_issue *issue,
                        const struct flow *flow) {
    struct shadow_context *own = &watched->shadow->contexts[issue->context];
    const struct isa_insn *insn = issue->main;
    const struct taint *steering = first_taint(own, flow_steering_registers(insn));
    if (steering)
        report(watched, issue, "it decides a branch", steering);
    if (flow->count) {
        follow_memory(watched, issue, flow);
    } else if (insn->form->action == ISA_DO_INTEGER) {
        follow_integer(own, insn);
    } else if (insn->form->action == ISA_DO_ATOM) {
        set_taint(own, insn->d, own->taints[FLOW_A + insn->s]);
    } else {
        struct taint taint = with_bits(first_taint(own, insn->m_reads), UINT32_MAX);
        for (unsigned left = issue->m_written; left; left &= left - 1)
            set_taint(own, (unsigned)__builtin_ctz(left), taint);
        /* A put to $CR can clear the weights. */
        static const uint64_t cleared[ISA_WEIGHT_WORDS];
        if (insn->form->action == ISA_DO_PUT &&
            memcmp(watched->tile->weights, cleared, sizeof cleared) == 0)
            memset(watched->shadow->twin_weights, 0, sizeof cleared);
    }
}

void shadow_issue(struct watched *watched, const struct sim_issue *issue, const struct flow *flow) {
    struct shadow *shadow = watched->shadow;
    struct shadow_context *own = &shadow->contexts[issue->context];
    const uint32_t *m = m_registers(watched->tile, issue->context);
    own->values[ISA_M_WORKER_BASE] = m[ISA_M_WORKER_BASE];
    own->values[ISA_M_VERTEX_BASE] = m[ISA_M_VERTEX_BASE];
    struct taint results[2];
    if (issue->aux)
        follow_aux(shadow, &watched->tile->workers[issue->context], issue->context, issue->aux,
                   results);
    if (issue->main)
        follow_main(watched, issue, flow);
    for (unsigned word = 0; issue->aux && word < issue->aux->form->data_words; word++)
        set_taint(own, FLOW_A + issue->aux->d + word, results[word]);
    for (unsigned left = issue->m_written; left; left &= left - 1)
        own->values[__builtin_ctz(left)] = m[__builtin_ctz(left)];
    for (unsigned left = issue->a_written; left; left &= left - 1)
        own->values[FLOW_A + __builtin_ctz(left)] =
            watched->tile->workers[issue->context].a[__builtin_ctz(left)];
    watched->findings.out_of_memory |= shadow->memory.out_of_memory;
}

void shadow_define(struct watched *watched, uint32_t address, uint32_t size) {
    shadow_memory_define(&watched->shadow->memory, address, size);
    watched->findings.out_of_memory |= watched->shadow->memory.out_of_memory;
}

void shadow_send(struct watched *watched, uint64_t cycle, struct sim_access read) {
    struct shadow *shadow = watched->shadow;
    struct culprit sender = {watched->program->tile, rows_latest_pc(watched->rows), SIM_SUPERVISOR};
    struct tainted_item item = {.cycle = cycle};
    for (unsigned word = 0; word < read.bytes / 4U; word++)
        item.words[word] = read_taint(watched, read.address + 4 * word, sender);
    if (!(item.words[0].bits | item.words[1].bits | item.words[2].bits | item.words[3].bits))
        return;
    uv_mutex_lock(&shadow->lock);
    struct tainted_item *added = ARRAY_PUSH(shadow->sent);
    if (added)
        *added = item;
    uv_mutex_unlock(&shadow->lock);
    watched->findings.out_of_memory |= !added;
}

/* The index of the first item sent in this cycle or later. */
static size_t first_sent_from(const struct shadow *shadow, uint64_t cycle) {
    size_t low = 0;
    for (size_t high = shadow->sent.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (shadow->sent.items[middle].cycle < cycle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void shadow_receive(struct watched *watched, struct sim_access write, unsigned sender,
                    uint64_t sent_in) {
    const struct watched *neighbour = watched_neighbour(watched, sender);
    struct tainted_item item = {0};
    if (neighbour) {
        struct shadow *theirs = neighbour->shadow;
        uv_mutex_lock(&theirs->lock);
        size_t index = first_sent_from(theirs, sent_in);
        if (index < theirs->sent.count && theirs->sent.items[index].cycle == sent_in)
            item = theirs->sent.items[index];
        uv_mutex_unlock(&theirs->lock);
    }
    for (unsigned word = 0; word < write.bytes / 4U; word++)
        shadow_memory_write(&watched->shadow->memory, write.address + 4 * word,
                            (struct shadow_word){.taint = item.words[word]});
}

void shadow_forget_sends(struct watched *watched, uint64_t release) {
    struct shadow *shadow = watched->shadow;
    size_t old = first_sent_from(shadow, release - min_u64(release, LONGEST_FLIGHT));
    shadow->sent.count -= old;
    if (old)
        memmove(shadow->sent.items, shadow->sent.items + old,
                shadow->sent.count * sizeof *shadow->sent.items);
}

void shadow_check_output(struct watched *watched, const char *output, uint32_t address,
                         uint32_t size, uint64_t cycle) {
    static const char *const causes[2][2] = {
        {"the host reads bytes that nothing wrote", "it reaches the host"},
        {"nothing wrote part of the output", "it reaches the output"}};
    for (uint32_t at = address & ~3U; at < address + size; at += 4) {
        struct shadow_word word = shadow_memory_read(&watched->shadow->memory, at);
        if (!(word.taint.bits & bits_in_range(at, address, size)))
            continue;
        findings_add(&watched->findings,
                     &(struct finding){
                         .kind = FINDING_UNINITIALISED,
                         .cause = causes[output != NULL][word.taint.source.pc != 0],
                         .cycle = cycle,
                         .culprit = {watched->program->tile, word.store_pc, word.store_context},
                         .other = word.taint.source,
                         .other_role = "read by",
                         .name = output,
                         .address = at});
    }
}
