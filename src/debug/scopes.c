/* What a debugger knows of the program's source, and the frames in which it evaluates names. */
#include <stdlib.h>

#include "src/debug/debugger.h"
#include "src/executable/describe.h"
#include "src/toolchain/vertex/text.h"

enum { OPEN_READERS = 8 };

struct program_info {
    uv_mutex_t lock;
    struct vertex_classes classes;
    struct {
        const struct image *image;
        struct dwarf_reader reader;
    } readers[OPEN_READERS];
    size_t opened;
};

struct program_info *program_info_create(const ipusim_executable *executable) {
    struct program_info *info = calloc(1, sizeof *info);
    if (!info || uv_mutex_init(&info->lock) != 0) {
        free(info);
        return NULL;
    }
    /* The program can be debugged without its fields. */
    struct error ignored = {0};
    if (executable->vertex_classes.size)
        vertex_classes_parse(executable->name, executable->vertex_classes.data, &info->classes,
                             &ignored);
    error_clear(&ignored);
    return info;
}

void program_info_destroy(struct program_info *info) {
    if (!info)
        return;
    for (size_t at = 0; at < OPEN_READERS; at++)
        dwarf_reader_close(&info->readers[at].reader);
    vertex_classes_free(&info->classes);
    uv_mutex_destroy(&info->lock);
    free(info);
}

const struct dwarf_reader *debugger_reader(const ipusim_debugger *debugger,
                                           const struct image *image) {
    struct program_info *info = debugger->info;
    for (size_t at = 0; at < OPEN_READERS; at++)
        if (info->readers[at].image == image)
            return &info->readers[at].reader;
    size_t oldest = info->opened++ % OPEN_READERS;
    dwarf_reader_close(&info->readers[oldest].reader);
    dwarf_reader_open(&info->readers[oldest].reader, image);
    info->readers[oldest].image = image;
    return &info->readers[oldest].reader;
}

bool focus_is_idle(struct focus focus) {
    return focus.tile->state == SIM_TILE_HALTED ||
           (focus.context != SIM_SUPERVISOR && !focus.tile->workers[focus.context].running);
}

bool debugger_frames(const ipusim_debugger *debugger, struct focus focus, size_t most,
                     backtrace *frames, struct error *error) {
    return focus_is_idle(focus) ||
           backtrace_collect(frames, focus.program, debugger_reader(debugger, focus.program->image),
                             focus.tile, focus.context, context_pc(focus.tile, focus.context),
                             most) ||
           fail_memory(error);
}

static struct scope scope_of(const ipusim_debugger *debugger, struct focus focus,
                             struct error *error) {
    return (struct scope){.program = focus.program,
                          .tile = focus.tile,
                          .context = focus.context,
                          .cycle = focus.tile->now,
                          .reader = debugger_reader(debugger, focus.program->image),
                          .classes = &debugger->info->classes,
                          .error = error};
}

bool debugger_scope(const ipusim_debugger *debugger, struct focus focus, uint32_t frame,
                    struct scope *scope, struct error *error) {
    backtrace frames = {0};
    *scope = scope_of(debugger, focus, error);
    scope->cycle = debugger_cycle(debugger);
    bool ok = debugger_frames(debugger, focus, min_u64(frame + 1ULL, BACKTRACE_MAX_FRAMES), &frames,
                              error);
    if (frame < frames.count)
        scope->frame = frames.items[frame];
    else if (ok && frame)
        ok = fail_argument(error, "there is no frame %u: the context has %zu", frame, frames.count);
    free(frames.items);
    return ok;
}

bool condition_check(const ipusim_debugger *debugger, struct focus focus, uint32_t pc,
                     const char *condition, struct error *error) {
    struct dwarf_scopes scopes;
    struct scope scope = scope_of(debugger, focus, error);
    bool holds;
    dwarf_scopes_at(scope.reader, pc, &scopes);
    scope.frame = (struct frame){.activation.pc = pc, .scope_count = scopes.count};
    scope.is_trial = true;
    return evaluate_condition(&scope, condition, &holds);
}

bool condition_holds(const ipusim_debugger *debugger, struct focus focus, uint64_t cycle,
                     const char *condition, struct error *error) {
    uv_mutex_lock(&debugger->info->lock);
    struct scope scope = scope_of(debugger, focus, error);
    scope.cycle = cycle;
    scope.frame = (struct frame){.activation = activation_of(focus.tile, focus.context,
                                                             context_pc(focus.tile, focus.context)),
                                 .scope_count = DWARF_MAX_SCOPES};
    bool holds;
    bool ok = evaluate_condition(&scope, condition, &holds);
    uv_mutex_unlock(&debugger->info->lock);
    return !ok || holds;
}
