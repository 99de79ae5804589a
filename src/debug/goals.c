/* Stepping by lines and by functions: where such a move ends. */
#include <stdlib.h>

#include "src/debug/debugger.h"
#include "src/executable/describe.h"

/* Where a move began, for judging the addresses around it. */
struct origin {
    const struct image *image;
    const struct dwarf_reader *reader;
    const struct frame *frame;
    int32_t kind;
    Dwarf_Off function;                      /* its entry in the DWARF; 0 for assembly */
    const struct image_expansion *expansion; /* that `next` takes as one line */
};

static void allow(struct goal *goal, uint32_t pc) {
    uint32_t word = (pc - SIM_MEMORY_BASE) / 4;
    if (sim_is_executable(pc))
        goal->goes_on[word / 8] |= (uint8_t)(1U << word % 8);
}

static bool is_allowed(const struct goal *goal, uint32_t pc) {
    uint32_t word = (pc - SIM_MEMORY_BASE) / 4;
    return sim_is_executable(pc) && goal->goes_on[word / 8] >> word % 8 & 1;
}

static bool is_origin_line(const struct origin *origin, const char *file, uint32_t line) {
    const struct frame *frame = origin->frame;
    return frame->file && line == frame->line &&
           strcmp(path_basename(file), path_basename(frame->file)) == 0;
}

static bool stays_in_compiled(const struct origin *origin, uint32_t pc) {
    struct dwarf_scopes scopes;
    const char *file;
    uint32_t line;
    dwarf_scopes_at(origin->reader, pc, &scopes);
    bool has_line = image_line_at(origin->image, pc, &file, &line);
    unsigned own = dwarf_innermost_function(&scopes, scopes.count), callee = 0;
    while (own && dwarf_dieoffset(&scopes.items[own]) != origin->function) {
        callee = own;
        own = dwarf_innermost_function(&scopes, own);
    }
    if (origin->kind == IPUSIM_STEP_OUT)
        return own || !has_line;
    if (!own || !callee || origin->kind == IPUSIM_STEP_INTO)
        return !has_line || (own && !callee && is_origin_line(origin, file, line));
    return !dwarf_call_site(&scopes.items[callee], &file, &line) ||
           is_origin_line(origin, file, line);
}

static bool stays(const struct origin *origin, uint32_t pc) {
    const char *file;
    uint32_t line;
    if (origin->function)
        return stays_in_compiled(origin, pc);
    if (origin->expansion)
        return pc - origin->expansion->address < origin->expansion->size;
    return image_line_at(origin->image, pc, &file, &line) && is_origin_line(origin, file, line);
}

static void allow_line(struct goal *goal, struct origin origin) {
    uint32_t pc = origin.frame->activation.pc;
    struct dwarf_scopes scopes;
    dwarf_scopes_at(origin.reader, pc, &scopes);
    unsigned function = dwarf_innermost_function(&scopes, origin.frame->scope_count);
    origin.function = function ? dwarf_dieoffset(&scopes.items[function]) : 0;
    for (const struct image_expansion *each = NULL;
         origin.kind == IPUSIM_STEP_OVER && (each = image_expansion_at(origin.image, pc, each));)
        origin.expansion = each->address == pc ? each : origin.expansion;
    const struct image_section *section = image_section_at(origin.image, pc);
    const struct image_symbol *symbol = function ? image_symbol_at(origin.image, pc) : NULL;
    if (!section)
        return;
    uint32_t first = symbol ? symbol->address : section->address;
    for (uint32_t at = first; at - first < (symbol ? symbol->extent : section->size); at += 4)
        if (stays(&origin, at))
            allow(goal, at);
}

/* Waits until the frame is the innermost again. Recursion may pass its address on the way. */
static void await_frame(struct goal *goal, const backtrace *frames, size_t frame) {
    goal->awaited_return = frames->items[frame].activation.resumes;
    for (size_t at = 1; goal->awaited_return && at <= frame; at++)
        goal->returns_due += !frames->items[at].holds_inlined &&
                             frames->items[at].activation.resumes == goal->awaited_return;
}

bool goal_set(ipusim_debugger *debugger, struct focus focus, uint32_t frame, int32_t kind,
              struct error *error) {
    if (kind < IPUSIM_STEP_OVER || kind > IPUSIM_STEP_OUT)
        return fail_argument(error, "unknown kind of step: %d", kind);
    backtrace frames = {0};
    bool ok = debugger_frames(debugger, focus, BACKTRACE_MAX_FRAMES, &frames, error);
    struct goal *goal = &debugger->goal;
    *goal = (struct goal){.image = focus.program->image, .enters_calls = kind == IPUSIM_STEP_INTO};
    if (ok && frame >= frames.count) {
        ok = !frame && kind != IPUSIM_STEP_OUT;
        if (!ok)
            fail_argument(error, "%s has no such frame", sim_context_name(focus.context));
    } else if (ok && (kind != IPUSIM_STEP_OUT || frames.items[frame].is_inlined)) {
        await_frame(goal, &frames, frame);
        allow_line(goal, (struct origin){.image = goal->image,
                                         .reader = debugger_reader(debugger, goal->image),
                                         .frame = &frames.items[frame],
                                         .kind = kind});
    } else if (ok && frame + 1 < frames.count) {
        await_frame(goal, &frames, frame + 1);
    } else if (ok) {
        memset(goal->goes_on, 0xff, sizeof goal->goes_on); /* until it exits or halts */
    }
    goal->is_set = ok;
    free(frames.items);
    return ok;
}

/* Where the issue's callee will return to, or 0 if it is no call. */
static uint32_t return_of(const struct sim_tile *tile, const struct sim_issue *issue) {
    const struct isa_insn *insn = issue->main;
    uint32_t next = issue->pc + (issue->aux ? 8 : 4);
    const uint32_t *m =
        issue->context == SIM_SUPERVISOR ? tile->supervisor.m : tile->workers[issue->context].m;
    bool is_call = insn && (insn->form->op == ISA_OP_CALL ||
                            (insn->form->op == ISA_OP_BR && m[ISA_M_LR] == next));
    return is_call && context_pc(tile, issue->context) != next ? next : 0;
}

bool goal_is_reached(struct goal *goal, const struct sim_tile *tile,
                     const struct sim_issue *issue) {
    uint32_t pc = context_pc(tile, issue->context), resumes = return_of(tile, issue);
    const char *file;
    uint32_t line;
    goal->has_begun = true;
    if (issue->main && issue->main->form->action == ISA_DO_EXIT)
        return true;
    if (goal->returns_due) {
        goal->returns_due += resumes == goal->awaited_return;
        goal->returns_due -= pc == goal->awaited_return;
    } else if (resumes && !(goal->enters_calls && image_line_at(goal->image, pc, &file, &line))) {
        goal->awaited_return = resumes;
        goal->returns_due = 1;
    }
    return !goal->returns_due && !is_allowed(goal, pc);
}
