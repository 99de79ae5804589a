#include "src/runtime/library_traps.h"

#include <string.h>

#include "src/executable/describe.h"
#include "src/support/file.h"

struct trap {
    const struct tile_program *program;
    unsigned context;
    const uint32_t *m; /* the context's registers */
};

/* Names the call that left this return address, if it is one. */
static bool name_caller(struct trap trap, const char *words, uint32_t back, struct buffer *text) {
    uint32_t word = 0;
    struct tile_symbol symbol;
    if (!tile_program_symbol_at(trap.program, back - 4, &symbol) || !symbol.is_code)
        return false;
    image_read(trap.program->image, back - 4, &word, sizeof word);
    const struct isa_form *call = isa_first_form(ISA_OP_CALL);
    if ((word & call->mask) != call->match)
        return false;
    buffer_puts(text, words);
    describe_place(trap.program, back - 4, text);
    return true;
}

/* Where the instruction at this address branches to, if it is of that kind; otherwise 0. */
static uint32_t target_of(struct trap trap, uint32_t address, enum isa_op op) {
    const struct isa_form *form = isa_first_form(op);
    uint32_t word = 0;
    image_read(trap.program->image, address, &word, sizeof word);
    return (word & form->mask) == form->match ? (word & 0x7ffff) << 2 : 0;
}

/* Graphcore's prologues branch here and leave no link. $lr still leads to the call of the function,
 * unless the tile started in it. */
static bool name_prologue(struct trap trap, struct buffer *text) {
    enum { PROLOGUE_WORDS = 8 };
    uint32_t start = target_of(trap, trap.m[ISA_M_LR] - 4, ISA_OP_CALL);
    if (!start && trap.context >= SIM_MAX_WORKERS)
        start = trap.program->image->entry;
    for (uint32_t at = start; start && at < start + 4 * PROLOGUE_WORDS; at += 4) {
        struct tile_symbol symbol;
        if (tile_program_symbol_at(trap.program, target_of(trap, at, ISA_OP_BRZ), &symbol) &&
            strcmp(symbol.name, "_stackoverflow") == 0) {
            buffer_puts(text, " in ");
            describe_place(trap.program, start, text);
            return true;
        }
    }
    return false;
}

static void tell_overflow(struct trap trap, struct buffer *text) {
    const struct image *image = trap.program->image;
    bool is_worker = trap.context < SIM_MAX_WORKERS;
    uint32_t top = is_worker ? image->worker_bases[trap.context] : image->stack_pointer;
    uint32_t size = is_worker ? image->worker_stack_bytes : image->supervisor_stack_bytes;
    int32_t needed = (int32_t)(top - trap.m[ISA_M_SP]);
    buffer_puts(text, "stack overflow");
    bool is_named = name_caller(trap, " in ", trap.m[6], text) || name_prologue(trap, text);
    if (is_named && needed > (int32_t)size)
        buffer_printf(text, ": it needs %d bytes of stack, and has %u", needed, size);
    else
        buffer_printf(text, ": a compiled function's frame does not fit in %u bytes", size);
    buffer_puts(text, "; ask for a larger stack");
}

static void tell_division(struct trap trap, struct buffer *text) {
    buffer_puts(text, "an integer was divided by zero");
    name_caller(trap, " at ", trap.m[ISA_M_LR], text);
}

static void tell_abort(struct trap trap, struct buffer *text) {
    buffer_puts(text, "the program called abort");
    name_caller(trap, " at ", trap.m[ISA_M_LR], text);
}

static void tell_assertion(struct trap trap, struct buffer *text) {
    struct buffer file = {0};
    buffer_puts(text, "the assertion '");
    image_read_text(trap.program->image, trap.m[3], text);
    buffer_puts(text, "' failed in ");
    image_read_text(trap.program->image, trap.m[2], text);
    image_read_text(trap.program->image, trap.m[0], &file);
    buffer_printf(text, " (%s:%u)", path_basename(buffer_text(&file)), trap.m[1]);
    buffer_free(&file);
}

static void tell_exit(struct trap trap, struct buffer *text) {
    buffer_printf(text, "the program exited with status %d", (int32_t)trap.m[0]);
}

static const struct {
    const char *symbol;
    void (*tell)(struct trap trap, struct buffer *text);
} traps[] = {{"_stackoverflow", tell_overflow},
             {"__division_by_zero", tell_division},
             {"abort", tell_abort},
             {"__assert_func", tell_assertion},
             {"__exit_failure", tell_exit}};

bool describe_library_trap(const struct tile_program *program, const struct sim_tile *tile,
                           struct buffer *text) {
    unsigned context = tile->fault.context;
    struct trap trap = {program, context,
                        context < SIM_MAX_WORKERS ? tile->workers[context].m : tile->supervisor.m};
    struct tile_symbol symbol;
    if (tile->fault.kind != SIM_PBRK0 || !tile_program_symbol_at(program, tile->fault.pc, &symbol))
        return false;
    for (size_t at = 0; at < COUNT_OF(traps); at++) {
        if (strcmp(traps[at].symbol, symbol.name) == 0) {
            traps[at].tell(trap, text);
            return true;
        }
    }
    return false;
}
