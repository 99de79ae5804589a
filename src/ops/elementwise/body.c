#include "src/ops/elementwise/body.h"

#include <stdio.h>
#include <stdlib.h>

enum file { FILE_M, FILE_A, FILE_COUNT };

enum {
    HOMES = 4,          /* in each file: $m8 to $m11, and the four pairs of $a registers */
    SCRATCH_SLOTS = 32, /* of 8 bytes, above $mworker_base; slot 0 carries moves between files */
    MOST_PINNED = 2,
    NOWHERE = -1
};

struct placement {
    value_id last_use; /* 0 if the result does not depend on the value */
    int home, slot;
    bool pinned;
};

struct writer {
    const struct loop *loop;
    unsigned lanes;
    struct bundles *code;
    value_id residents[FILE_COUNT][HOMES];
    unsigned turn[FILE_COUNT]; /* homes are taken in rotation, so that more can be bundled */
    bool slot_taken[SCRATCH_SLOTS];
    bool spilled, indexed;
    struct placement places[LOOP_MAX_VALUES];
};

struct registers {
    char name[16];
    register_set set;
};

static register_set m_set(int number) { return (register_set)1 << number; }

static const struct value *value_at(const struct writer *writer, value_id id) {
    return &writer->loop->values[id];
}

static enum file file_of(const struct writer *writer, value_id id) {
    return value_at(writer, id)->class == CLASS_INTEGER ? FILE_M : FILE_A;
}

static bool is_invariant(const struct value *value) {
    return value->kind == VALUE_SCALAR || value->kind == VALUE_CONSTANT;
}

static bool is_pair(const struct writer *writer, value_id id) {
    enum value_class class = value_at(writer, id)->class;
    return class != CLASS_INTEGER && writer->lanes == (class == CLASS_HALF ? 4 : 2);
}

/* One of the registers that hold a value. */
static struct registers part_of(const struct writer *writer, value_id id, int part) {
    bool zero = value_at(writer, id)->kind == VALUE_ZERO, aux = file_of(writer, id) == FILE_A;
    int home = writer->places[id].home;
    int number = zero ? 15 : aux ? 2 * home + part : M_FIRST_POINTER + POINTER_COUNT + home;
    struct registers found = {.set = m_set(number + (aux ? 16 : 0))};
    snprintf(found.name, sizeof found.name, "$%c%d", aux ? 'a' : 'm', number & 15);
    return found;
}

static struct registers whole_of(const struct writer *writer, value_id id) {
    struct registers found = part_of(writer, id, 0);
    if (is_pair(writer, id)) {
        int low = value_at(writer, id)->kind == VALUE_ZERO ? 14 : 2 * writer->places[id].home & 7;
        found.set = (register_set)3 << (16 + low);
        snprintf(found.name, sizeof found.name, "$a%d:%d", low, low + 1);
    }
    return found;
}

/* `verb` is "ld" or "st"; the offset is in bytes. */
static void access_memory(struct writer *writer, const char *verb, value_id id, const char *base,
                          unsigned offset) {
    struct registers data = whole_of(writer, id);
    unsigned bytes = is_pair(writer, id) ? 8 : 4;
    bool load = verb[0] == 'l';
    bundles_add(writer->code, PIPE_MAIN, load ? 0 : data.set, load ? data.set : 0,
                "%s%u %s, %s, $mzero, %u", verb, 8 * bytes, data.name, base, offset / bytes);
}

int body_pointer(const struct loop *loop, unsigned operand) {
    int earlier = 0;
    for (unsigned i = 0; i < operand; i++)
        earlier += loop->operands[i]->elements != 1;
    return loop->operands[operand]->elements != 1 && earlier < POINTER_COUNT
               ? M_FIRST_POINTER + earlier
               : NO_POINTER;
}

static const char *load_mnemonic(ipusim_type type, unsigned lanes) {
    static const char *const by_halves[] = {[1] = "ldb16", [2] = "ld32", [4] = "ld64"};
    return type_is_floating(type) ? by_halves[lanes * type_size(type) / 2]
                                  : type_integer_load(type);
}

static void load_operand_address(struct writer *writer, unsigned operand) {
    bundles_add(writer->code, PIPE_MAIN, 0, m_set(M_SPARE), "ld32 $m%d, $mvertex_base, $mzero, %u",
                M_SPARE, loop_operand_offset(operand) / 4);
}

static void load_element(struct writer *writer, value_id id) {
    unsigned operand = value_at(writer, id)->number;
    const char *load = load_mnemonic(writer->loop->operands[operand]->type, writer->lanes);
    struct registers to = whole_of(writer, id);
    int pointer = body_pointer(writer->loop, operand);
    if (pointer != NO_POINTER) {
        bundles_add(writer->code, PIPE_MAIN, 0, to.set, "%sstep %s, $mzero, $m%d+=, 1", load,
                    to.name, pointer);
        return;
    }
    load_operand_address(writer, operand);
    bundles_add(writer->code, PIPE_MAIN, 0, to.set, "%s %s, $m%d, $mzero, $m%d", load, to.name,
                M_SPARE, M_INDEX);
    writer->indexed = true;
}

static void load_scalar(struct writer *writer, value_id id) {
    unsigned operand = value_at(writer, id)->number;
    load_operand_address(writer, operand);
    for (int part = 0; part <= is_pair(writer, id); part++) {
        struct registers to = part_of(writer, id, part);
        bundles_add(writer->code, PIPE_MAIN, 0, to.set, "%s %s, $m%d, $mzero, 0",
                    load_mnemonic(writer->loop->operands[operand]->type, 1), to.name, M_SPARE);
    }
}

static void evict(struct writer *writer, value_id id) {
    struct placement *place = &writer->places[id];
    if (!is_invariant(value_at(writer, id)) && place->slot == NOWHERE) {
        int slot = 1;
        while (slot < SCRATCH_SLOTS && writer->slot_taken[slot])
            slot++;
        if (slot == SCRATCH_SLOTS) {
            graph_fail(writer->loop->graph, "expression_too_large",
                       "the expression keeps too many values at once; evaluate it in parts");
            slot = 1;
        }
        writer->slot_taken[place->slot = slot] = true;
        writer->spilled = true;
        access_memory(writer, "st", id, "$mworker_base", 8 * slot);
    }
    writer->residents[file_of(writer, id)][place->home] = 0;
    place->home = NOWHERE;
}

/* Invariants are the cheapest to give up, then whatever is needed for longest. */
static unsigned eviction_rank(const struct writer *writer, value_id id) {
    return writer->places[id].last_use + (is_invariant(value_at(writer, id)) ? LOOP_MAX_VALUES : 0);
}

/* Finds the value a home, but not that of `kept`. */
static void house(struct writer *writer, value_id id, value_id kept) {
    enum file file = file_of(writer, id);
    value_id *residents = writer->residents[file];
    int best = NOWHERE;
    for (unsigned i = 0; i < HOMES; i++) {
        int home = (int)((writer->turn[file] + i) % HOMES);
        value_id resident = residents[home];
        if (!resident) {
            best = home;
            break;
        }
        if (resident != kept && !writer->places[resident].pinned &&
            (best == NOWHERE ||
             eviction_rank(writer, resident) > eviction_rank(writer, residents[best])))
            best = home;
    }
    if (residents[best])
        evict(writer, residents[best]);
    residents[best] = id;
    writer->places[id].home = best;
    writer->turn[file] = best + 1;
}

static void fetch(struct writer *writer, value_id id, value_id kept) {
    const struct value *value = value_at(writer, id);
    if (!id || value->kind == VALUE_ZERO || writer->places[id].home != NOWHERE)
        return;
    house(writer, id, kept);
    if (value->kind == VALUE_SCALAR)
        load_scalar(writer, id);
    else if (value->kind == VALUE_CONSTANT)
        access_memory(writer, "ld", id, "$mvertex_base",
                      loop_constant_offset(writer->loop, value->number));
    else
        access_memory(writer, "ld", id, "$mworker_base", 8 * writer->places[id].slot);
}

/* Frees a dead value's home and slot. Its placement still says where it was. */
static void retire(struct writer *writer, value_id id, value_id now) {
    const struct placement *place = &writer->places[id];
    if (!id || place->last_use != now || place->pinned || place->home == NOWHERE)
        return;
    writer->residents[file_of(writer, id)][place->home] = 0;
    if (place->slot != NOWHERE)
        writer->slot_taken[place->slot] = false;
}

static void write_mnemonic(const struct writer *writer, value_id id, char *mnemonic, size_t size) {
    const struct value *value = value_at(writer, id);
    bool half = value->class == CLASS_HALF, pair = is_pair(writer, id), two = writer->lanes == 2;
    const char *prefix = "", *stem = value->stem, *ending = "";
    switch (value->kind) {
    case VALUE_VECTOR: prefix = half ? (pair ? "f16v4" : "f16v2") : pair ? "f32v2" : "f32"; break;
    case VALUE_LANEWISE: prefix = half ? "f16v2" : "f32"; break;
    case VALUE_BITWISE: ending = pair ? "64" : ""; break;
    case VALUE_WIDEN: stem = two ? "f16v2tof32" : "f16tof32"; break;
    case VALUE_NARROW: stem = two ? "f32v2tof16" : "f32tof16"; break;
    case VALUE_MOVE: stem = "atom"; break;
    default: break;
    }
    snprintf(mnemonic, size, "%s%s%s", prefix, stem, ending);
}

/* The registers of the two sources, for each half of a pair where an instruction takes only one. */
struct sources {
    struct registers parts[2][2];
    int part_count;
};

static struct sources sources_of(const struct writer *writer, value_id id) {
    const struct value *value = value_at(writer, id);
    bool split = value->kind == VALUE_LANEWISE && is_pair(writer, id);
    struct sources sources = {.part_count = split ? 2 : 1};
    for (int part = 0; part < sources.part_count; part++)
        for (int i = 0; i < 2 && value->sources[i]; i++)
            sources.parts[part][i] = split ? part_of(writer, value->sources[i], part)
                                           : whole_of(writer, value->sources[i]);
    return sources;
}

static void write_instruction(struct writer *writer, value_id id, const struct sources *sources) {
    const struct value *value = value_at(writer, id);
    if (value->kind == VALUE_MOVE && value->class != CLASS_INTEGER) {
        /* Only memory leads from the $m registers to the $a registers. */
        bundles_add(writer->code, PIPE_MAIN, sources->parts[0][0].set, 0,
                    "st32 %s, $mworker_base, $mzero, 0", sources->parts[0][0].name);
        access_memory(writer, "ld", id, "$mworker_base", 0);
        return;
    }
    char mnemonic[24];
    write_mnemonic(writer, id, mnemonic, sizeof mnemonic);
    for (int part = 0; part < sources->part_count; part++) {
        const struct registers *from = sources->parts[part];
        struct registers to =
            sources->part_count == 2 ? part_of(writer, id, part) : whole_of(writer, id);
        const char *last = value->suffix ? value->suffix : from[1].name;
        bundles_add(writer->code, value->class == CLASS_INTEGER ? PIPE_MAIN : PIPE_AUX,
                    from[0].set | from[1].set, to.set, "%s %s, %s%s%s", mnemonic, to.name,
                    from[0].name, *last ? ", " : "", last);
    }
}

static void compute(struct writer *writer, value_id id) {
    const struct value *value = value_at(writer, id);
    fetch(writer, value->sources[0], value->sources[1]);
    fetch(writer, value->sources[1], value->sources[0]);
    struct sources sources = sources_of(writer, id);
    retire(writer, value->sources[0], id);
    retire(writer, value->sources[1], id);
    house(writer, id, 0);
    if (value->kind == VALUE_ELEMENT)
        load_element(writer, id);
    else
        write_instruction(writer, id, &sources);
}

/* Leaves the result at the top of M_PACKED, above those before it. */
static void pack_result(struct writer *writer, struct registers result, unsigned bytes) {
    if (writer->loop->result_type == IPUSIM_HALF) {
        bundles_add(writer->code, PIPE_MAIN, result.set, 0, "atom $m%d, %s", M_SPARE, result.name);
        snprintf(result.name, sizeof result.name, "$m%d", M_SPARE);
    }
    bundles_add(writer->code, PIPE_MAIN, result.set, 0, "%s $m%d, $m%d, %s",
                bytes == 2 ? "roll16" : "roll8r", M_PACKED, M_PACKED, result.name);
}

static void store_result(struct writer *writer, struct body_plan plan, bool fills_word) {
    struct bundles *code = writer->code;
    fetch(writer, writer->loop->result, 0);
    struct registers result = whole_of(writer, writer->loop->result);
    unsigned bytes = plan.lanes * type_size(writer->loop->result_type);
    if (bytes >= 4) {
        bundles_add(code, PIPE_MAIN, result.set, 0, "st%ustep %s, $mzero, $m%d+=, 1", 8 * bytes,
                    result.name, M_RESULT);
        return;
    }
    pack_result(writer, result, bytes);
    if (plan.partial) {
        bundles_add(code, PIPE_MAIN, 0, 0, "andc $m%d, $m%d, 3", M_SPARE, M_RESULT);
        bundles_add(code, PIPE_MAIN, 0, 0, "st32 $m%d, $m%d, $mzero, 0", M_PACKED, M_SPARE);
        bundles_add(code, PIPE_MAIN, 0, 0, "add $m%d, $m%d, %u", M_RESULT, M_RESULT, bytes);
    } else if (fills_word) {
        bundles_add(code, PIPE_MAIN, 0, 0, "st32step $m%d, $mzero, $m%d+=, 1", M_PACKED, M_RESULT);
    }
}

static void forget_unpinned(struct writer *writer) {
    memset(writer->slot_taken, 0, sizeof writer->slot_taken);
    memset(writer->residents, 0, sizeof writer->residents);
    for (value_id id = 1; id < writer->loop->value_count; id++) {
        struct placement *place = &writer->places[id];
        if (place->pinned)
            writer->residents[file_of(writer, id)][place->home] = id;
        else
            place->home = place->slot = NOWHERE;
    }
}

static void write_pass(struct writer *writer, struct body_plan plan, bool fills_word) {
    forget_unpinned(writer);
    for (value_id id = 1; id < writer->loop->value_count; id++) {
        const struct value *value = value_at(writer, id);
        if (writer->places[id].last_use && !is_invariant(value) && value->kind != VALUE_ZERO)
            compute(writer, id);
    }
    if (writer->indexed)
        bundles_add(writer->code, PIPE_MAIN, 0, 0, "add $m%d, $m%d, 1", M_INDEX, M_INDEX);
    store_result(writer, plan, fills_word);
}

static void find_last_uses(struct writer *writer) {
    writer->places[writer->loop->result].last_use = writer->loop->value_count;
    for (value_id id = writer->loop->value_count - 1; id > 0; id--)
        for (int i = 0; i < 2 && writer->places[id].last_use; i++) {
            struct placement *source = &writer->places[value_at(writer, id)->sources[i]];
            source->last_use = source->last_use ? source->last_use : id;
        }
}

/* Scalars come first, since they take the most instructions to load. */
static void pin_invariants(struct writer *writer, int limit) {
    static const enum value_kind kinds[] = {VALUE_SCALAR, VALUE_CONSTANT};
    int pinned[FILE_COUNT] = {0};
    forget_unpinned(writer);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (value_id id = 1; id < writer->loop->value_count; id++)
            if (value_at(writer, id)->kind == kinds[i] && writer->places[id].last_use &&
                pinned[file_of(writer, id)]++ < limit) {
                fetch(writer, id, 0);
                writer->places[id].pinned = true;
            }
}

void body_write(const struct loop *loop, struct body_plan plan, struct bundles *setup,
                struct bundles *body) {
    struct writer *writer = malloc(sizeof *writer);
    if (!writer) {
        body->failed = true;
        return;
    }
    /* Keeps as many invariants in registers as leaves room for the rest. */
    for (int limit = MOST_PINNED; limit >= 0; limit--) {
        bundles_free(setup);
        bundles_free(body);
        *writer = (struct writer){.loop = loop, .lanes = plan.lanes, .code = setup};
        find_last_uses(writer);
        pin_invariants(writer, limit);
        writer->code = body;
        for (unsigned pass = 1; pass <= plan.unroll; pass++)
            write_pass(writer, plan, pass == plan.unroll);
        if (!writer->spilled)
            break;
    }
    free(writer);
}
