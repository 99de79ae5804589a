/* Registers by name. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "isa/csr.h"
#include "src/debug/debugger.h"
#include "src/support/suggest.h"

/* Plain storage, or else a CSR that get and put, or uget and uput, reach. */
struct named_register {
    void *storage;
    unsigned bytes;
    bool is_constant;
    const struct isa_csr *csr;
};

static struct sim_worker *worker_of(struct focus focus) {
    return focus.context < SIM_MAX_WORKERS ? &focus.tile->workers[focus.context] : NULL;
}

/* Whether the name is the prefix, a number below `limit`, and the suffix. */
static bool is_numbered(const char *name, const char *prefix, unsigned limit, const char *suffix,
                        unsigned *number) {
    for (*number = 0; *number < limit; ++*number) {
        char known[24];
        snprintf(known, sizeof known, "%s%u%s", prefix, *number, suffix);
        if (strcasecmp(name, known) == 0)
            return true;
    }
    return false;
}

static bool find_in_file(const char *name, const char *prefix, uint32_t *file, unsigned writable,
                         struct named_register *found) {
    unsigned number;
    bool is_known = is_numbered(name, prefix, 16, "", &number);
    *found = (struct named_register){.bytes = is_known ? 4 : 8};
    for (unsigned pair = 0; !is_known && pair < 16; pair += 2) {
        char known[16];
        snprintf(known, sizeof known, "%s%u:%u", prefix, pair, pair + 1);
        is_known = strcasecmp(name, known) == 0;
        number = pair;
    }
    found->storage = &file[number];
    found->is_constant = number >= writable;
    return is_known;
}

static const char *without_alias(const char *name) {
    static const char *const aliases[][2] = {{"fp", "m9"},
                                             {"lr", "m10"},
                                             {"sp", "m11"},
                                             {"mworker_base", "m12"},
                                             {"mvertex_base", "m13"},
                                             {"mzero", "m15"}};
    for (size_t index = 0; index < COUNT_OF(aliases); index++)
        if (strcasecmp(name, aliases[index][0]) == 0)
            return aliases[index][1];
    return name;
}

static bool find_csr(struct focus focus, const char *name, struct named_register *found,
                     struct error *error) {
    unsigned context = worker_of(focus) ? ISA_WORKER : ISA_SUPERVISOR;
    struct suggestion suggestion = {.word = name};
    for (const struct isa_csr *csr = isa_csrs; csr->name; csr++) {
        bool is_weight = csr->space == ISA_CSR_WEIGHTS;
        if (csr->arch > focus.tile->target->arch || !(is_weight || csr->contexts & context))
            continue;
        if (strcasecmp(name, csr->name) == 0) {
            *found = is_weight
                         ? (struct named_register){.storage = &focus.tile->weights[csr->operand],
                                                   .bytes = 8}
                         : (struct named_register){.bytes = 4, .csr = csr};
            return true;
        }
        suggestion_offer(&suggestion, csr->name);
    }
    return fail_argument(error, "%s has no register $%s%s",
                         worker_of(focus) ? "a worker" : "the supervisor", name,
                         suggestion_hint(&suggestion));
}

static bool find_register(struct focus focus, const char *given, struct named_register *found,
                          struct error *error) {
    const char *name = without_alias(given + (given[0] == '$'));
    struct sim_worker *worker = worker_of(focus);
    unsigned number;
    if (find_in_file(name, "m", worker ? worker->m : focus.tile->supervisor.m, ISA_M_WRITABLE,
                     found) ||
        (worker && find_in_file(name, "a", worker->a, ISA_A_WRITABLE, found)))
        return true;
    *found = (struct named_register){.bytes = 4};
    if (strcasecmp(name, "pc") == 0)
        found->storage = worker ? &worker->pc : &focus.tile->supervisor.pc;
    else if (worker && is_numbered(name, "AACC[", 2 * ISA_AMP_UNITS, "]", &number))
        found->storage = &(number % 2 ? worker->fpu.odd : worker->fpu.even)[number / 2];
    return found->storage || find_csr(focus, name, found, error);
}

bool register_read(struct focus focus, const char *name, uint64_t *value, unsigned *bytes,
                   struct error *error) {
    struct named_register found;
    if (!find_register(focus, name, &found, error))
        return false;
    uint32_t word = 0;
    *bytes = found.bytes;
    if (found.csr && found.csr->space == ISA_CSR_UPPER)
        word =
            (uint32_t)isa_uget(&worker_of(focus)->fpu, 0, found.csr->operand, found.csr->operand);
    else if (found.csr)
        sim_tile_get_csr(focus.tile, focus.context, found.csr->operand, &word);
    *value = word;
    if (found.storage)
        memcpy(value, found.storage, found.bytes);
    return true;
}

bool register_write(struct focus focus, const char *name, uint64_t value, struct error *error) {
    struct named_register found;
    if (!find_register(focus, name, &found, error))
        return false;
    if (found.is_constant)
        return fail_argument(error, "%s cannot be written", name);
    if (found.bytes == 4 && value > UINT32_MAX)
        return fail_argument(error, "0x%" PRIx64 " does not fit the 32 bits of %s", value, name);
    if (found.storage)
        memcpy(found.storage, &value, found.bytes);
    else if (found.csr->space == ISA_CSR_UPPER)
        isa_uput(&worker_of(focus)->fpu, value, found.csr->operand, found.csr->operand);
    else
        sim_tile_put_csr(focus.tile, focus.context, found.csr->operand, (uint32_t)value);
    return true;
}
