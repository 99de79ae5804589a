/* Writes each tile's supervisor code from the list of steps. Exchange rows lie in line. $m9 counts
 * the innermost repeat; outer counts and return addresses go on the stack. */
#include <stdlib.h>

#include "sim/memory.h"
#include "src/exchange/pod_exchange.h"
#include "src/lowering/compiler.h"

enum { M0, M1, COUNTER = 9, SINK = 14, ZONE_SANS = 1, ZONE_LOCAL = 2, ZONE_CHIP = 3 };
enum { SETZI_MASK = 0xfffff, TARGET_MASK = 0x7ffff, DISPATCH_WORDS = 4 };

/* Where a loop, branch or function begins, and the place that its end jumps to or fills in. */
struct opening {
    uint32_t start, place;
};

struct emitter {
    struct compiler *compiler;
    bool failed;
    struct opening *openings; /* by depth, then tile */
    uint32_t *functions;      /* addresses, by function, then tile */
};

/* One tile's code, as it is being written. */
struct pen {
    struct emitter *emitter;
    struct tile_plan *plan;
    uint32_t tile;
};

static uint32_t position(struct pen pen) { return (uint32_t)pen.plan->code.count; }

static uint32_t address_at(struct pen pen, uint32_t place) {
    /* Code that is too long is refused afterwards, but its jumps must encode until then. */
    return (uint32_t)min_u64(pen.emitter->compiler->code_start + 4 * (uint64_t)place,
                             SIM_REGION1_BASE);
}

static void put_word(struct pen pen, uint32_t word) {
    uint32_t *slot = ARRAY_PUSH(pen.plan->code);
    if (slot)
        *slot = word;
    pen.emitter->failed |= !slot;
}

static bool takes(const struct isa_form *form, const int64_t *values, unsigned registers) {
    for (unsigned i = 0; i < form->operand_count; i++) {
        const struct isa_operand *operand = &form->operands[i];
        if (i < registers ? operand->kind != ISA_KIND_M
                          : isa_operand_registers(operand) || !isa_operand_fits(operand, values[i]))
            return false;
    }
    return true;
}

/* The first `registers` operands are $m registers, and the others immediates. */
static void put(struct pen pen, enum isa_op op, unsigned registers, const int64_t *values) {
    const struct isa_form *form = isa_first_form(op);
    while (form + 1 < isa_forms + ISA_FORM_COUNT && form[1].op == op &&
           !takes(form, values, registers))
        form++;
    put_word(pen, isa_encode(form, values));
}

static void put_constant(struct pen pen, unsigned reg, uint32_t value) {
    put(pen, ISA_OP_SETZI, 1, (int64_t[]){reg, value & SETZI_MASK});
    if (value > SETZI_MASK)
        put(pen, ISA_OP_OR, 2, (int64_t[]){reg, reg, value & ~(uint32_t)SETZI_MASK});
}

static void put_sync(struct pen pen, unsigned zone) { put(pen, ISA_OP_SYNC, 0, (int64_t[]){zone}); }

static void open_frame(struct pen pen, unsigned reg) {
    put(pen, ISA_OP_ADD, 2, (int64_t[]){ISA_M_SP, ISA_M_SP, -FRAME_BYTES});
    put(pen, ISA_OP_ST32, 3, (int64_t[]){reg, ISA_M_SP, ISA_M_ZERO, 0});
}

static void close_frame(struct pen pen, unsigned reg) {
    put(pen, ISA_OP_LD32, 3, (int64_t[]){reg, ISA_M_SP, ISA_M_ZERO, 0});
    put(pen, ISA_OP_ADD, 2, (int64_t[]){ISA_M_SP, ISA_M_SP, FRAME_BYTES});
}

/* A jump whose target land_here fills in; gives its place. */
static uint32_t put_open_jump(struct pen pen) {
    put(pen, ISA_OP_BRI, 0, (int64_t[]){0});
    return position(pen) - 1;
}

static void land_here(struct pen pen, uint32_t jump) {
    if (!pen.emitter->failed)
        pen.plan->code.items[jump] |= address_at(pen, position(pen)) / 4 & TARGET_MASK;
}

/* Names the code from `start` to here. */
static void label(struct pen pen, const char *name, uint32_t start) {
    uint32_t address = address_at(pen, start), size = 4 * (position(pen) - start);
    if (!size)
        return;
    size_t count = pen.plan->symbols.count;
    struct tile_symbol *last = count ? &pen.plan->symbols.items[count - 1] : NULL;
    if (last && last->name == name && last->address + last->size == address) {
        last->size += size;
        return;
    }
    last = ARRAY_PUSH(pen.plan->symbols);
    if (last)
        *last = (struct tile_symbol){name, address, size, true, false};
    pen.emitter->failed |= !last;
}

static void put_launches(struct pen pen, const struct launch *launch, const struct launch *end) {
    const struct compiler *compiler = pen.emitter->compiler;
    bool workers_run = false;
    for (const struct launch *first = launch; launch < end; launch++) {
        struct used_codelet used = compiler->codelets.items[launch->codelet];
        uint32_t state =
            address_of(compiler, (struct location){pen.plan->state_chunk, launch->state});
        ipusim_vertex_kind kind = used.codelet->kind;
        if (workers_run && kind != IPUSIM_WORKER_VERTEX)
            put_sync(pen, ZONE_LOCAL);
        workers_run = kind == IPUSIM_WORKER_VERTEX;
        if (kind == IPUSIM_SUPERVISOR_VERTEX) {
            put_constant(pen, M0, state);
            put(pen, ISA_OP_CALL, 1, (int64_t[]){ISA_M_LR, used.address});
            continue;
        }
        if (launch == first || launch[-1].codelet != launch->codelet)
            put_constant(pen, M0, used.address);
        put_constant(pen, M1, workers_run ? state - SIM_MEMORY_BASE : state);
        put(pen, workers_run ? ISA_OP_RUN : ISA_OP_RUNALL, 2, (int64_t[]){M0, M1, 0});
        if (!workers_run)
            put_sync(pen, ZONE_LOCAL);
    }
    if (workers_run)
        put_sync(pen, ZONE_LOCAL);
}

static struct pen pen_for(struct emitter *emitter, uint32_t tile) {
    return (struct pen){emitter, &emitter->compiler->tiles[tile], tile};
}

static void emit_compute(struct emitter *emitter, struct lowered_step *step) {
    step->sample_count = 0;
    const struct launch *all_end = step->compute.launches.items + step->compute.launches.count;
    for (const struct launch *first = step->compute.launches.items, *end = first; first < all_end;
         first = end) {
        while (end < all_end && end->tile == first->tile)
            end++;
        struct pen pen = pen_for(emitter, first->tile);
        uint32_t start = position(pen);
        put_launches(pen, first, end);
        size_t done = (size_t)(first - step->compute.launches.items);
        if (step->stage && done * STEP_SAMPLES >= step->sample_count * step->compute.launches.count)
            step->samples[step->sample_count++] =
                (struct code_sample){pen.tile, start, position(pen)};
        label(pen, step->name, start);
    }
}

static bool schedule(struct compiler *compiler, const struct lowered_step *step,
                     struct pod_exchange *exchange) {
    size_t count = step->exchange.transfers.items[0].pairs ? 0 : transfer_count(step);
    struct exchange_transfer *transfers = malloc((count + 1) * sizeof *transfers);
    if (!transfers)
        return out_of_memory(compiler);
    for (size_t i = 0; i < count; i++) {
        struct transfer next = step->exchange.transfers.items[i];
        transfers[i] = (struct exchange_transfer){
            tile_of(compiler, next.from), address_of(compiler, next.from),
            tile_of(compiler, next.to), address_of(compiler, next.to), next.bytes / 4};
    }
    struct error *error = graph_error(compiler->graph);
    bool ok = pod_exchange_schedule(&compiler->graph->target, transfers, count, exchange, error);
    free(transfers);
    if (!ok)
        error_prefix(error, "the step '%s': ", step->name);
    ok = ok && add_replica_messages(compiler, step, &exchange->messages);
    exchange->crosses_chips = exchange->messages.count > 0;
    if (ok && exchange->crosses_chips)
        exchange->number = executable_add_link_exchange(compiler->executable, &exchange->messages);
    return ok && (!exchange->crosses_chips || exchange->number || out_of_memory(compiler));
}

/* Makes the word after the next `words` start at a multiple of 8 bytes. */
static void align_after(struct pen pen, unsigned words) {
    if ((position(pen) + words) % 2)
        put(pen, ISA_OP_SETZI, 1, (int64_t[]){SINK, 0});
}

static void put_sans(struct pen pen, uint32_t barriers) {
    if (barriers)
        put(pen, ISA_OP_SANS, 0, (int64_t[]){barriers - 1});
}

static void settle_sans(struct pen pen) {
    if (pen.plan->owes_sync)
        put_sync(pen, ZONE_SANS);
    pen.plan->owes_sync = false;
}

/* The promise comes before the row, so that the others' barriers need not wait for its end. */
static void put_row(struct pen pen, const struct exchange_row *row, uint32_t to_sit_out) {
    if (row->word_count)
        align_after(pen, to_sit_out ? 2 : 1);
    put_sync(pen, ZONE_CHIP);
    put_sans(pen, to_sit_out);
    for (uint32_t i = 0; i < row->word_count; i++)
        put_word(pen, row->words[i]);
}

static void put_link_routine(struct pen pen, const struct pod_exchange *exchange) {
    align_after(pen, 2);
    put(pen, ISA_OP_CALL, 1, (int64_t[]){ISA_M_LR, address_at(pen, position(pen) + 2)});
    uint32_t jump = put_open_jump(pen);
    size_t words = pod_exchange_routine(exchange, pen.tile, EXCHANGE_ROUTINE_BARE, NULL);
    pen.emitter->failed |= !ARRAY_RESERVE(pen.plan->code, position(pen) + words);
    if (!pen.emitter->failed)
        pen.plan->code.count += pod_exchange_routine(exchange, pen.tile, EXCHANGE_ROUTINE_BARE,
                                                     pen.plan->code.items + position(pen));
    land_here(pen, jump);
}

/* Tells the trace which step the barriers from `start` open. */
static void name_barriers(struct pen pen, const char *name, uint32_t start) {
    const struct isa_form *sync = isa_first_form(ISA_OP_SYNC);
    for (uint32_t at = start; at < position(pen); at++) {
        if ((pen.plan->code.items[at] & sync->mask) != sync->match)
            continue;
        struct tile_step *barrier = ARRAY_PUSH(pen.plan->barriers);
        if (barrier)
            *barrier = (struct tile_step){name, address_at(pen, at)};
        pen.emitter->failed |= !barrier;
    }
}

static void put_barrier(struct pen pen, const struct lowered_step *step,
                        const struct pod_exchange *exchange) {
    static const struct exchange_row no_row;
    uint32_t to_sit_out = barriers_to_sit_out(pen.emitter->compiler, step, pen.tile);
    pen.plan->owes_sync = to_sit_out > 0;
    if (step->kind == STEP_HOST) {
        put_constant(pen, M0, step->actions | (to_sit_out ? GRAPH_SITS_OUT : 0));
        if (to_sit_out)
            put_constant(pen, M1, to_sit_out);
        put_sync(pen, GRAPH_HOST_ZONE);
    } else if (!transfer_count(step)) {
        put_row(pen, &no_row, to_sit_out);
    } else if (exchange->crosses_chips) {
        put_link_routine(pen, exchange);
        put_sans(pen, to_sit_out);
    } else if (step->is_for_stage_alone ||
               exchange->chips[pen.tile / exchange->tiles_per_chip].rows) {
        put_row(pen, pod_exchange_row(exchange, pen.tile), to_sit_out);
    }
}

static bool emit_barrier(struct emitter *emitter, struct lowered_step *step) {
    struct compiler *compiler = emitter->compiler;
    struct pod_exchange exchange = {0};
    bool ok = !transfer_count(step) || schedule(compiler, step, &exchange);
    step->crosses_chips = exchange.crosses_chips;
    step->cycles = 0;
    for (unsigned chip = 0; step->stage && chip < exchange.chip_count; chip++)
        step->cycles = max_u64(step->cycles,
                               compiler->graph->target.sync_internal + exchange.chips[chip].cycles);
    uint64_t named_chip = UINT64_MAX;
    for (uint32_t tile = 0; ok && tile < compiler->tile_count; tile++) {
        struct pen pen = pen_for(emitter, tile);
        if (!pen.plan->is_used || sits_out(step, tile))
            continue;
        settle_sans(pen);
        uint32_t start = position(pen);
        put_barrier(pen, step, &exchange);
        label(pen, step->name, start);
        if (named_chip != tile / compiler->graph->target.tiles)
            name_barriers(pen, step->name, start);
        named_chip = tile / compiler->graph->target.tiles;
    }
    pod_exchange_free(&exchange);
    return ok;
}

static uint32_t put_test(struct pen pen, const struct lowered_step *step) {
    enum isa_op load = step->test.predicate_bytes == 1   ? ISA_OP_LDZ8
                       : step->test.predicate_bytes == 2 ? ISA_OP_LDZ16
                                                         : ISA_OP_LD32;
    put_constant(pen, M0, address_of(pen.emitter->compiler, step->test.predicates[pen.tile]));
    put(pen, load, 3, (int64_t[]){M0, M0, ISA_M_ZERO, 0});
    put(pen, ISA_OP_BRZ, 1, (int64_t[]){M0, 0});
    return position(pen) - 1;
}

static struct opening put_opening(struct pen pen, const struct lowered_step *step) {
    struct opening opening = {position(pen), position(pen)};
    if (step->kind == STEP_IF) {
        opening.place = put_test(pen, step);
    } else if (step->kind == STEP_SUBROUTINE) {
        put_open_jump(pen);
        pen.emitter->functions[step->subroutine * pen.emitter->compiler->tile_count + pen.tile] =
            address_at(pen, position(pen));
        open_frame(pen, ISA_M_LR);
    } else if (step->kind == STEP_REPEAT) {
        open_frame(pen, COUNTER);
        put_constant(pen, COUNTER, step->times - 1);
        opening.place = position(pen);
    }
    return opening;
}

/* A tile with nothing to do in a repeat leaves it out. */
static void put_end_of_repeat(struct pen pen, struct opening opening) {
    if (position(pen) == opening.place) {
        pen.plan->code.count = opening.start;
        return;
    }
    put(pen, ISA_OP_BRNZDEC, 1, (int64_t[]){COUNTER, address_at(pen, opening.place)});
    close_frame(pen, COUNTER);
}

static void put_else(struct pen pen, struct opening *opening) {
    uint32_t test = opening->place;
    opening->place = put_open_jump(pen);
    land_here(pen, test);
}

static void put_control(struct pen pen, const struct lowered_step *step, size_t depth) {
    struct emitter *emitter = pen.emitter;
    size_t tiles = emitter->compiler->tile_count;
    struct opening *next = &emitter->openings[depth * tiles + pen.tile];
    settle_sans(pen);
    switch (step->kind) {
    case STEP_PROGRAM:
        if (emitter->compiler->manifest->programs > 1)
            land_here(pen, DISPATCH_WORDS + step->program);
        break;
    case STEP_HALT:
        put_constant(pen, ISA_M_LR, SIM_HALT_ADDRESS);
        put(pen, ISA_OP_BR, 1, (int64_t[]){ISA_M_LR});
        break;
    case STEP_END_REPEAT: put_end_of_repeat(pen, *(next - tiles)); break;
    case STEP_END_LOOP:
        put(pen, ISA_OP_BRI, 0, (int64_t[]){address_at(pen, (next - 2 * tiles)->place)});
        land_here(pen, (next - tiles)->place);
        break;
    case STEP_ELSE: put_else(pen, next - tiles); break;
    case STEP_END_IF: land_here(pen, (next - tiles)->place); break;
    case STEP_END_SUBROUTINE:
        close_frame(pen, ISA_M_LR);
        put(pen, ISA_OP_BR, 1, (int64_t[]){ISA_M_LR});
        land_here(pen, (next - tiles)->place);
        break;
    case STEP_RUN_SUBROUTINE:
        put(pen, ISA_OP_CALL, 1,
            (int64_t[]){ISA_M_LR, emitter->functions[step->subroutine * tiles + pen.tile]});
        break;
    default: *next = put_opening(pen, step); break;
    }
}

/* Jumps to the program whose index is in $m0. */
static void put_dispatch(struct pen pen, uint32_t programs) {
    put(pen, ISA_OP_SETZI, 1, (int64_t[]){M1, address_at(pen, DISPATCH_WORDS)});
    put(pen, ISA_OP_SHL, 2, (int64_t[]){M0, M0, 2});
    put(pen, ISA_OP_ADD, 3, (int64_t[]){M0, M0, M1});
    put(pen, ISA_OP_BR, 1, (int64_t[]){M0});
    for (uint32_t i = 0; i < programs; i++)
        put_open_jump(pen);
}

static void start_afresh(struct emitter *emitter) {
    struct compiler *compiler = emitter->compiler;
    ipusim_executable *executable = compiler->executable;
    while (executable->link_exchanges.count)
        free(executable->link_exchanges.items[--executable->link_exchanges.count].items);
    for (uint32_t tile = 0; tile < compiler->tile_count; tile++) {
        struct pen pen = pen_for(emitter, tile);
        pen.plan->code.count = pen.plan->symbols.count = pen.plan->barriers.count = 0;
        if (pen.plan->is_used && compiler->manifest->programs > 1)
            put_dispatch(pen, compiler->manifest->programs);
    }
}

static bool emit_steps(struct emitter *emitter) {
    static const int8_t depth_change[STEP_RUN_SUBROUTINE + 1] = {
        [STEP_REPEAT] = 1,     [STEP_END_REPEAT] = -1,
        [STEP_LOOP] = 1,       [STEP_END_LOOP] = -2,
        [STEP_IF] = 1,         [STEP_END_IF] = -1,
        [STEP_SUBROUTINE] = 1, [STEP_END_SUBROUTINE] = -1};
    struct compiler *compiler = emitter->compiler;
    size_t depth = 0;
    for (size_t i = 0; i < compiler->steps.count && !emitter->failed; i++) {
        struct lowered_step *step = &compiler->steps.items[i];
        bool is_barrier = step->kind == STEP_EXCHANGE || step->kind == STEP_HOST;
        if (is_barrier && !emit_barrier(emitter, step))
            return false;
        if (step->kind == STEP_COMPUTE)
            emit_compute(emitter, step);
        for (uint32_t tile = 0; !step->name && tile < compiler->tile_count; tile++)
            if (compiler->tiles[tile].is_used)
                put_control(pen_for(emitter, tile), step, depth);
        depth += (size_t)depth_change[step->kind];
    }
    return !emitter->failed;
}

bool emit_code(struct compiler *compiler) {
    size_t tiles = compiler->tile_count;
    struct emitter emitter = {
        .compiler = compiler,
        .openings = calloc((2 * compiler->nesting + 1) * tiles, sizeof *emitter.openings),
        .functions = calloc(compiler->functions.count * tiles + 1, sizeof *emitter.functions),
    };
    start_afresh(&emitter);
    bool ok = emitter.openings && emitter.functions && emit_steps(&emitter);
    free(emitter.openings);
    free(emitter.functions);
    return ok || out_of_memory(compiler);
}
