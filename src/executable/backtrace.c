#include "src/executable/backtrace.h"

#include "src/executable/describe.h"
#include "src/support/document.h"

enum { MOST_CALLERS_SHOWN = 16 };

static bool add_frames(backtrace *frames, const struct tile_program *program,
                       const struct dwarf_reader *reader, const struct activation *activation) {
    struct dwarf_scopes scopes;
    dwarf_scopes_at(reader, activation->pc, &scopes);
    struct frame next = {.activation = *activation, .scope_count = scopes.count};
    image_line_at(program->image, activation->pc, &next.file, &next.line);
    for (;;) {
        unsigned function = dwarf_innermost_function(&scopes, next.scope_count);
        struct frame *frame = ARRAY_PUSH(*frames);
        if (!frame)
            return false;
        *frame = next;
        frame->function = function ? dwarf_diename(&scopes.items[function]) : NULL;
        frame->is_inlined = function > 1;
        if (!frame->is_inlined)
            return true;
        next.scope_count = function;
        next.holds_inlined = true;
        if (!dwarf_call_site(&scopes.items[function], &next.file, &next.line))
            next.file = NULL;
    }
}

struct addition {
    backtrace *frames;
    const struct tile_program *program;
    const struct dwarf_reader *reader;
    const struct activation *activation;
    bool is_made;
};

static void make_addition(void *user) {
    struct addition *addition = user;
    addition->is_made =
        add_frames(addition->frames, addition->program, addition->reader, addition->activation);
}

bool backtrace_add(backtrace *frames, const struct tile_program *program,
                   const struct dwarf_reader *reader, const struct activation *activation) {
    struct addition addition = {frames, program, reader, activation, false};
    return dwarf_guarded(reader->dwarf, make_addition, &addition) && addition.is_made;
}

bool backtrace_collect(backtrace *frames, const struct tile_program *program,
                       const struct dwarf_reader *reader, const struct sim_tile *tile,
                       unsigned context, uint32_t pc, size_t most) {
    struct activation activation = activation_of(tile, context, pc);
    do {
        if (!backtrace_add(frames, program, reader, &activation))
            return false;
    } while (frames->count < most && unwind(program, tile, context, &activation));
    return true;
}

void describe_frame(const struct tile_program *program, const struct frame *frame,
                    struct buffer *text) {
    if (!frame->function) {
        describe_place(program, frame->activation.pc, text);
        return;
    }
    buffer_puts(text, frame->function);
    if (frame->file)
        buffer_printf(text, " (%s:%u)", path_basename(frame->file), frame->line);
}

void describe_callers(const struct tile_program *program, const backtrace *frames,
                      struct buffer *text) {
    for (size_t at = 1; at < frames->count && at <= MOST_CALLERS_SHOWN; at++) {
        const struct frame *callee = &frames->items[at - 1];
        buffer_puts(text, "    ");
        if (at == 1 && callee->is_inlined && callee->function)
            buffer_printf(text, "in %s, ", callee->function);
        buffer_puts(text, callee->is_inlined ? "inlined into " : "called from ");
        describe_frame(program, &frames->items[at], text);
        buffer_puts(text, "\n");
    }
    if (frames->count > MOST_CALLERS_SHOWN + 1)
        buffer_puts(text, "    and more\n");
}

json_t *backtrace_json(const struct tile_program *program, const backtrace *frames) {
    json_t *list = json_array();
    for (size_t at = 0; list && at < frames->count; at++) {
        const struct frame *frame = &frames->items[at];
        struct buffer symbol = {0};
        tile_program_name_address(program, frame->activation.pc, &symbol);
        json_t *entry = json_pack("{sI so so* so* so*}", "pc", (json_int_t)frame->activation.pc,
                                  "symbol", document_text(buffer_text(&symbol)), "function",
                                  frame->function ? document_text(frame->function) : NULL, "file",
                                  frame->file ? document_text(path_basename(frame->file)) : NULL,
                                  "line", frame->file ? json_integer(frame->line) : NULL);
        buffer_free(&symbol);
        if (json_array_append_new(list, entry) != 0) {
            json_decref(list);
            list = NULL;
        }
    }
    return list;
}
