/* What a debugger shows to people. */
#include <inttypes.h>
#include <string.h>

#include "src/debug/debugger.h"
#include "src/executable/describe.h"
#include "src/runtime/diagnosis.h"
#include "src/support/figures.h"

enum { MOST_SOURCE_BYTES = 64 << 20 };

static bool publish(struct buffer *shown, ipusim_text **text, struct error *error) {
    bool ok = error->status == IPUSIM_OK && text_publish(shown, text, error);
    buffer_free(shown);
    return ok;
}

/* The source file that a listing has open, and the line that it showed last. */
struct source {
    const char *path;
    uint32_t line;
    struct buffer text;
};

static void open_source(struct source *source, const char *path) {
    struct error ignored = {0};
    buffer_free(&source->text);
    source->path = path;
    if (!file_is_regular(path) || !file_read_text(path, MOST_SOURCE_BYTES, &source->text, &ignored))
        buffer_free(&source->text);
    error_clear(&ignored);
}

static void show_source(struct source *source, const struct image *image, uint32_t pc,
                        struct buffer *text) {
    const char *path;
    uint32_t line;
    if (!image_line_at(image, pc, &path, &line) || line == 0 ||
        (path == source->path && line == source->line))
        return;
    if (path != source->path)
        open_source(source, path);
    source->line = line;
    const char *at = buffer_text(&source->text);
    for (uint32_t passed = 1; passed < line && *at; passed++) {
        at += strcspn(at, "\n");
        at += *at == '\n';
    }
    at += strspn(at, " \t");
    buffer_printf(text, "%s:%u:  %.*s\n", path_basename(path), line, (int)strcspn(at, "\n"), at);
}

static void list_instructions(struct focus focus, uint32_t address, uint32_t count,
                              struct buffer *text) {
    struct source source = {0};
    for (unsigned bytes = 4; bytes && count > 0; count--, address += bytes) {
        show_source(&source, focus.program->image, address, text);
        bool is_next = address == context_pc(focus.tile, focus.context);
        buffer_puts(text, is_next ? "=> " : "   ");
        describe_address(focus.program, address, text);
        buffer_puts(text, "  ");
        bytes = describe_instruction(focus.program, focus.tile, address, text);
        buffer_puts(text, "\n");
    }
    buffer_free(&source.text);
}

bool debugger_disassemble(const ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                          uint32_t address, uint32_t count, ipusim_text **text,
                          struct error *error) {
    struct buffer shown = {0};
    struct focus focus;
    if (debugger_focus(debugger, tile, context, &focus, error) &&
        debugger_peek(focus, address, 4, error))
        list_instructions(focus, address, count, &shown);
    return publish(&shown, text, error);
}

static bool list_values(struct focus focus, uint32_t address, const char *name, uint32_t count,
                        struct buffer *text, struct error *error) {
    ipusim_type dtype = IPUSIM_UINT32;
    if (name && !type_parse(name, &dtype, error))
        return false;
    unsigned size = type_size(dtype);
    unsigned per_line = size < 4 ? 8 : 4;
    const uint8_t *memory = debugger_peek(focus, address, (uint64_t)count * size, error);
    for (uint32_t index = 0; memory && index < count; index++, memory += size) {
        if (index % per_line == 0) {
            describe_address(focus.program, address + index * size, text);
            buffer_puts(text, ":");
        }
        if (name)
            buffer_printf(text, "  %s", figure_element(dtype, memory).text);
        else
            buffer_printf(text, "  0x%02x%02x%02x%02x", memory[3], memory[2], memory[1], memory[0]);
        if ((index + 1) % per_line == 0 || index + 1 == count)
            buffer_puts(text, "\n");
    }
    return memory != NULL;
}

bool debugger_show_memory(const ipusim_debugger *debugger, uint32_t tile, uint32_t address,
                          const char *dtype, uint32_t count, ipusim_text **text,
                          struct error *error) {
    struct buffer shown = {0};
    struct focus focus;
    if (debugger_focus(debugger, tile, SIM_SUPERVISOR, &focus, error))
        list_values(focus, address, dtype, count, &shown, error);
    return publish(&shown, text, error);
}

static void show_lanes(ipusim_type dtype, const uint64_t *value, unsigned bytes,
                       struct buffer *text) {
    buffer_printf(text, "  %s", type_name(dtype));
    for (unsigned at = 0; at < bytes; at += type_size(dtype))
        buffer_printf(text, " %s", figure_element(dtype, (const char *)value + at).text);
}

static bool show_register(struct focus focus, const char *given, struct buffer *text,
                          struct error *error) {
    uint64_t value;
    unsigned bytes;
    if (!given)
        return fail_argument(error, "the register's name is null");
    if (!register_read(focus, given, &value, &bytes, error))
        return false;
    const char *name = given + (given[0] == '$');
    buffer_printf(text, "$%s = 0x%0*" PRIx64, name, 2 * (int)bytes, value);
    show_lanes(IPUSIM_INT32, &value, bytes, text);
    struct tile_symbol symbol;
    if (name[0] == 'a' || strncmp(name, "AACC", 4) == 0 || strncmp(name, "CWEI", 4) == 0) {
        show_lanes(IPUSIM_FLOAT, &value, bytes, text);
        show_lanes(IPUSIM_HALF, &value, bytes, text);
    } else if (bytes == 4 && tile_program_symbol_at(focus.program, (uint32_t)value, &symbol)) {
        buffer_puts(text, "  address of ");
        tile_program_name_address(focus.program, (uint32_t)value, text);
    }
    buffer_puts(text, "\n");
    return true;
}

bool debugger_show_register(const ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                            const char *name, ipusim_text **text, struct error *error) {
    struct buffer shown = {0};
    struct focus focus;
    if (debugger_focus(debugger, tile, context, &focus, error))
        show_register(focus, name, &shown, error);
    return publish(&shown, text, error);
}

static void show_watch_hit(const ipusim_debugger *debugger, struct buffer *text) {
    const struct hit *hit = &debugger->stop;
    const struct tile_program *program = executable_tile(debugger->executable, hit->tile);
    buffer_printf(text, ": watchpoint %u\n", hit->point);
    describe_address(program, hit->address, text);
    buffer_printf(text, " was %s by ", hit->is_store ? "written" : "read");
    if (hit->by_exchange) {
        buffer_puts(text, "the exchange");
    } else {
        buffer_printf(text, "%s at ", sim_context_name(hit->context));
        describe_place(program, hit->pc, text);
    }
    uint32_t word;
    memcpy(
        &word,
        sim_tile_peek(machine_tile(debugger_machine(debugger), hit->tile), hit->address & ~3U, 4),
        4);
    buffer_printf(text, "; the word holds 0x%08x", word);
}

static void show_stop(const ipusim_debugger *debugger, struct buffer *text) {
    const struct simulation *simulation = debugger->debuggee.simulation;
    buffer_printf(text, "cycle %" PRIu64 ", superstep %" PRIu64, debugger_cycle(debugger),
                  debugger->barriers);
    if (debugger->reason == IPUSIM_STOP_BREAKPOINT)
        buffer_printf(text, ": breakpoint %u", debugger->stop.point);
    else if (debugger->reason == IPUSIM_STOP_WATCHPOINT)
        show_watch_hit(debugger, text);
    else if (debugger->reason == IPUSIM_STOP_INTERRUPTED)
        buffer_puts(text, ": interrupted");
    else if (debugger->reason != IPUSIM_STOP_ARRIVED)
        buffer_printf(text, ": the run has ended (%s)",
                      outcome_name(simulation_outcome(simulation)));
    buffer_puts(text, "\n");
}

static bool is_idle(const struct sim_tile *tile, unsigned context) {
    return tile->state == SIM_TILE_HALTED ||
           (context < SIM_MAX_WORKERS && !tile->workers[context].running);
}

static void show_place(struct focus focus, struct buffer *text) {
    bool idle = is_idle(focus.tile, focus.context);
    buffer_printf(text, "tile %u, %s%s\n", focus.program->tile, sim_context_name(focus.context),
                  !idle                                  ? ""
                  : focus.tile->state == SIM_TILE_HALTED ? ": halted"
                                                         : ": idle");
    if (!idle)
        list_instructions(focus, context_pc(focus.tile, focus.context), 1, text);
}

static void show_contexts(struct focus focus, struct buffer *text) {
    for (unsigned nth = 0; nth < SIM_CONTEXTS; nth++) {
        unsigned context = (nth + SIM_SUPERVISOR) % SIM_CONTEXTS;
        if (context != SIM_SUPERVISOR && context >= focus.tile->target->workers)
            continue;
        buffer_printf(text, "%c %-10s  ", context == focus.context ? '*' : ' ',
                      sim_context_name(context));
        if (is_idle(focus.tile, context))
            buffer_puts(text, context < SIM_MAX_WORKERS ? "idle" : "halted");
        else
            describe_place(focus.program, context_pc(focus.tile, context), text);
        buffer_puts(text, "\n");
    }
}

static void show_points(const ipusim_debugger *debugger, struct buffer *text) {
    static const char *const kinds[] = {"break at", "watch writes to", "watch reads of",
                                        "watch accesses to"};
    for (size_t index = 0; index < debugger->points.count; index++) {
        const struct point *point = &debugger->points.items[index];
        if (!point->location)
            continue;
        buffer_printf(text, "%zu: %s %s on ", index + 1, kinds[point->kind], point->location);
        tile_list_describe(&point->tiles, text);
        buffer_puts(text, "\n");
    }
}

static void describe(const ipusim_debugger *debugger, int32_t subject, struct focus focus,
                     struct buffer *text, struct error *error) {
    switch (subject) {
    case IPUSIM_DESCRIBE_STOP: show_stop(debugger, text); break;
    case IPUSIM_DESCRIBE_PLACE: show_place(focus, text); break;
    case IPUSIM_DESCRIBE_REGISTERS:
        describe_context(focus.program, focus.tile, focus.context, text);
        break;
    case IPUSIM_DESCRIBE_CONTEXTS: show_contexts(focus, text); break;
    case IPUSIM_DESCRIBE_TILES:
        diagnose_tiles(debugger->executable, debugger_machine(debugger), text);
        break;
    case IPUSIM_DESCRIBE_POINTS: show_points(debugger, text); break;
    default: fail_argument(error, "unknown subject to describe: %d", subject);
    }
}

bool debugger_describe(const ipusim_debugger *debugger, int32_t subject, uint32_t tile,
                       uint32_t context, ipusim_text **text, struct error *error) {
    struct buffer shown = {0};
    struct focus focus;
    if (debugger_focus(debugger, tile, context, &focus, error))
        describe(debugger, subject, focus, &shown, error);
    return publish(&shown, text, error);
}

bool debugger_parse_value(const char *dtype, const char *text, uint64_t *bits, uint32_t *bytes,
                          struct error *error) {
    ipusim_type type;
    if (!dtype || !text || !bits || !bytes) {
        fail_argument(error, "a text or a pointer is null");
    } else if (type_parse(dtype, &type, error)) {
        *bytes = type_size(type);
        if (!element_parse(type, text, bits))
            fail_argument(error, "'%s' is not a value of %s", text, dtype);
    }
    return error->status == IPUSIM_OK;
}
