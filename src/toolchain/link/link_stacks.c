/* Sizes an image's stacks from the call graph. docs/assembler.md states the rules. */
#include <inttypes.h>

#include "src/toolchain/link/call_graph.h"

struct sizing {
    struct linker *linker;
    /* The two deepest functions whose addresses are taken: what an indirect jump may call. */
    const struct link_function *deepest, *second;
};

typedef void function_visitor(struct sizing *sizing, const struct link_function *function);

/* Null unless the relocation makes a pointer to a function. An unnamed place inside a function
 * with a record is a return address or a case of a switch. */
static const struct link_function *pointed_to(const struct linker *linker,
                                              const struct link_section *from,
                                              const struct object_relocation *relocation) {
    struct definition target;
    if (is_direct_jump(from->section, relocation) ||
        !link_find_definition(linker, from->object, relocation->symbol, &target))
        return NULL;
    uint32_t offset = target.value + (uint32_t)relocation->addend;
    int32_t index = call_graph_find(linker, link_section_of(linker, target), offset);
    if (index == NO_FUNCTION)
        return NULL;
    const struct link_function *function = &linker->calls->functions.items[index];
    bool is_named = target.symbol->type != SYMBOL_SECTION && !relocation->addend &&
                    strncmp(target.symbol->name, ".L", 2) != 0;
    return offset == function->offset || is_named || !function->has_record ? function : NULL;
}

static void visit_pointers(struct sizing *sizing, function_visitor *visit) {
    for (size_t index = 0; index < sizing->linker->live.count; index++) {
        const struct link_section *each = link_live_section(sizing->linker, index);
        for (size_t at = 0; at < each->section->relocations.count; at++) {
            const struct link_function *function =
                pointed_to(sizing->linker, each, &each->section->relocations.items[at]);
            if (function)
                visit(sizing, function);
        }
    }
}

static void rank(struct sizing *sizing, const struct link_function *function) {
    if (function == sizing->deepest)
        return;
    if (!sizing->deepest || function->depth > sizing->deepest->depth) {
        sizing->second = sizing->deepest;
        sizing->deepest = function;
    } else if (!sizing->second || function->depth > sizing->second->depth) {
        sizing->second = function;
    }
}

static void make_room(const struct sizing *sizing, const struct link_function *function,
                      uint64_t in_use, struct stack_need *need) {
    const struct link_function *functions = sizing->linker->calls->functions.items;
    const struct link_function *hungriest = &functions[function->hungriest];
    const struct link_function *callee =
        function == sizing->deepest ? sizing->second : sizing->deepest;
    uint64_t bytes = in_use + function->depth;
    if (function->jumps_indirectly && callee) {
        bytes += callee->depth;
        if (functions[callee->hungriest].frame > hungriest->frame)
            hungriest = &functions[callee->hungriest];
    }
    if (bytes > need->bytes)
        *need = (struct stack_need){bytes, function->name, hungriest->name};
}

static void run_on_worker(struct sizing *sizing, const struct link_function *function) {
    make_room(sizing, function, 0, &sizing->linker->worker_need);
}

static void run_root(struct sizing *sizing, const char *name, bool on_worker) {
    struct linker *linker = sizing->linker;
    struct definition root;
    if (!name || !link_find_name(linker, name, &root))
        return;
    int32_t index = call_graph_find(linker, link_section_of(linker, root), root.value);
    if (index == NO_FUNCTION)
        return;
    const struct link_function *function = &linker->calls->functions.items[index];
    if (on_worker)
        run_on_worker(sizing, function);
    else
        make_room(sizing, function, linker->options.supervisor_stack_in_use,
                  &linker->supervisor_need);
}

/* The limit is far beyond any tile's memory, and keeps sums within 32 bits. */
static uint32_t stack_for(struct stack_need need, uint32_t least) {
    return (uint32_t)max_u64(least, min_u64(round_up(need.bytes, 16), OBJECT_MAX_SECTION_BYTES));
}

void link_size_stacks(struct linker *linker) {
    struct link_options *options = &linker->options;
    if (!linker->calls)
        return;
    struct sizing sizing = {.linker = linker};
    linker->supervisor_need = linker->worker_need = (struct stack_need){0};
    visit_pointers(&sizing, rank);
    run_root(&sizing, options->entry, options->entry_is_worker);
    for (size_t at = 0; at < options->root_count; at++)
        run_root(&sizing, options->roots[at], at >= options->supervisor_root_count);
    /* `run` and `runall` take an address, so any such function may be a worker's. */
    visit_pointers(&sizing, run_on_worker);
    options->supervisor_stack_bytes =
        stack_for(linker->supervisor_need, linker->least_supervisor_stack);
    options->worker_stack_bytes = stack_for(linker->worker_need, linker->least_worker_stack);
}

static void explain(struct stack_need need, uint32_t least, const char *context,
                    struct buffer *text) {
    if (need.bytes <= least)
        return;
    buffer_printf(text, "\nThe function '%s' needs %" PRIu64 " bytes of stack on %s", need.function,
                  need.bytes, context);
    if (strcmp(need.hungriest, need.function) != 0)
        buffer_printf(text, "; its largest frame is that of '%s'", need.hungriest);
    buffer_puts(text, ".");
}

void link_explain_stacks(const struct linker *linker, struct buffer *text) {
    explain(linker->supervisor_need, linker->least_supervisor_stack, "the supervisor", text);
    explain(linker->worker_need, linker->least_worker_stack, "each worker", text);
}
