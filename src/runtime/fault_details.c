#include "src/runtime/fault_details.h"

#include <stdlib.h>

#include "src/executable/backtrace.h"
#include "src/executable/describe.h"
#include "src/support/figures.h"

static bool is_in_vertex(const struct tile_program *program, const struct sim_tile *tile) {
    size_t count;
    unsigned context = tile->fault.context;
    return context != SIM_SUPERVISOR &&
           tile_program_vertex(program, tile->workers[context].m[ISA_M_VERTEX_BASE], &count);
}

static void describe_conflict(const struct tile_program *program, const struct sim_tile *tile,
                              struct buffer *text) {
    const struct sim_fault *fault = &tile->fault;
    if (!fault->other_address) {
        buffer_puts(text, "  to mend it, wait for the exchange to end, or receive into a section "
                          "with '.element' in its name\n");
        return;
    }
    buffer_puts(text, fault->met_fetch ? "  the fetch is from " : "  the other access is to ");
    describe_address(program, fault->other_address, text);
    buffer_printf(text, ", and both are in element %u\n  to mend it, ",
                  sim_element(fault->address));
    if (fault->met_fetch)
        buffer_puts(text, "keep the data in a section of data, which never shares an element with "
                          "code");
    else
        describe_conflict_remedy(is_in_vertex(program, tile), text);
    buffer_puts(text, "\n");
}

static void describe_operand(const struct sim_worker *worker, unsigned first, unsigned words,
                             ipusim_type type, struct buffer *text) {
    if (!words || first >= ISA_A_WRITABLE)
        return;
    buffer_printf(text, words > 1 ? "  $a%u:%u holds" : "  $a%u holds", first, first + words - 1);
    for (unsigned at = 0; at < 4 * words; at += type_size(type))
        buffer_printf(text, " %s", figure_element(type, (const char *)&worker->a[first] + at).text);
    buffer_printf(text, " as %s\n", type_name(type));
}

/* Only where the operands have the shape of the result, and so its type. */
static void describe_operands(const struct sim_tile *tile, struct buffer *text) {
    const uint8_t *code = sim_tile_peek(tile, tile->fault.pc, 2 * sizeof(uint32_t));
    uint32_t words[2];
    struct isa_insn insn;
    if (!code || tile->fault.context == SIM_SUPERVISOR)
        return;
    memcpy(words, code, sizeof words);
    if (!isa_decode(words[words[0] & ISA_COISSUE_BIT ? 1 : 0], &insn) || !insn.form->result_bits ||
        !insn.form->flop || insn.form->has_immediate ||
        insn.form->flop != insn.form->data_words * 32 / insn.form->result_bits)
        return;
    const struct sim_worker *worker = &tile->workers[tile->fault.context];
    ipusim_type type = insn.form->result_bits == 32 ? IPUSIM_FLOAT : IPUSIM_HALF;
    describe_operand(worker, insn.s, insn.form->s_words, type, text);
    if (insn.t != insn.s)
        describe_operand(worker, insn.t, insn.form->t_words, type, text);
}

/* The memory of a tile in another process is out of reach. */
static bool collect_frames(const struct tile_program *program, const struct sim_tile *tile,
                           struct dwarf_reader *reader, backtrace *frames) {
    dwarf_reader_open(reader, program->image);
    return !tile->port || backtrace_collect(frames, program, reader, tile, tile->fault.context,
                                            tile->fault.pc, BACKTRACE_MAX_FRAMES);
}

void describe_fault_details(const struct tile_program *program, const struct sim_tile *tile,
                            struct buffer *text) {
    if (tile->fault.kind == SIM_CONFLICT && tile->fault.has_address)
        describe_conflict(program, tile, text);
    if (tile->fault.kind == SIM_FP)
        describe_operands(tile, text);
    struct dwarf_reader reader;
    backtrace frames = {0};
    text->failed |= !collect_frames(program, tile, &reader, &frames);
    describe_callers(program, &frames, text);
    free(frames.items);
    dwarf_reader_close(&reader);
}

json_t *with_fault_details(json_t *entry, const struct tile_program *program,
                           const struct sim_tile *tile, bool with_backtrace) {
    const struct sim_fault *fault = &tile->fault;
    struct dwarf_reader reader = {0};
    backtrace frames = {0};
    bool ok = !with_backtrace || collect_frames(program, tile, &reader, &frames);
    json_t *details =
        json_pack("{so* so* so*}", "other_address",
                  fault->other_address ? json_integer(fault->other_address) : NULL, "expanded_from",
                  describe_expansions(program, fault->pc), "backtrace",
                  frames.count > 1 ? backtrace_json(program, &frames) : NULL);
    free(frames.items);
    dwarf_reader_close(&reader);
    if (json_object_update_new(entry, details) == 0 && ok)
        return entry;
    json_decref(entry);
    return NULL;
}
