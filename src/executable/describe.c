#include "src/executable/describe.h"

#include <string.h>

#include "isa/print/print.h"
#include "src/support/document.h"

bool describe_line(const struct tile_program *program, uint32_t pc, const char **file,
                   uint32_t *line) {
    if (!image_line_at(program->image, pc, file, line) || *line == 0)
        return false;
    *file = path_basename(*file);
    return true;
}

void describe_source(const struct tile_program *program, uint32_t pc, struct buffer *text) {
    const struct image *image = program->image;
    const char *file;
    uint32_t line;
    if (!describe_line(program, pc, &file, &line))
        return;
    buffer_printf(text, " (%s:%u", file, line);
    for (const struct image_expansion *each = NULL; (each = image_expansion_at(image, pc, each));)
        buffer_printf(text, ", expanded from %s:%u", path_basename(image->files.items[each->file]),
                      each->line);
    buffer_puts(text, ")");
}

void describe_place(const struct tile_program *program, uint32_t pc, struct buffer *text) {
    tile_program_name_address(program, pc, text);
    describe_source(program, pc, text);
}

json_t *describe_expansions(const struct tile_program *program, uint32_t pc) {
    const struct image *image = program->image;
    json_t *list = NULL;
    for (const struct image_expansion *each = NULL; (each = image_expansion_at(image, pc, each));) {
        json_t *file = document_text(path_basename(image->files.items[each->file]));
        list = list ? list : json_array();
        json_array_append_new(list,
                              json_pack("{so sI}", "file", file, "line", (json_int_t)each->line));
    }
    return list;
}

void describe_address(const struct tile_program *program, uint32_t address, struct buffer *text) {
    struct tile_symbol symbol;
    buffer_printf(text, "0x%x", address);
    if (!tile_program_symbol_at(program, address, &symbol))
        return;
    buffer_puts(text, " (");
    tile_program_name_address(program, address, text);
    buffer_puts(text, ")");
}

unsigned describe_instruction(const struct tile_program *program, const struct sim_tile *tile,
                              uint32_t pc, struct buffer *text) {
    uint32_t words[2] = {0};
    const uint8_t *memory = pc % 4 ? NULL : sim_tile_peek(tile, pc, sizeof words);
    if (!memory) {
        buffer_puts(text, "(no instruction)");
        return 0;
    }
    memcpy(words, memory, sizeof words);
    char printed[ISA_TEXT_BYTES];
    struct isa_insn first;
    struct isa_insn second;
    bool known = isa_decode(words[0], &first);
    bool bundled = known && first.coissue && isa_decode(words[1], &second);
    if (bundled)
        isa_print_group(&first, &second, printed);
    else
        isa_print_word(words[0], printed);
    buffer_puts(text, printed);
    if (known && first.form->action == ISA_DO_BRANCH && first.form->has_immediate) {
        buffer_puts(text, "  // ");
        tile_program_name_address(program, first.i, text);
    }
    return bundled || (known && first.form->op == ISA_OP_SENDPICP) ? 8 : 4;
}

void describe_conflict_remedy(bool are_operands, struct buffer *text) {
    buffer_puts(text, are_operands ? "give the vertex a constraint such as elem(*a) != elem(*b)"
                                   : "put one of them in a section with '.element' in its name, "
                                     "such as .bss.element.NAME");
}

static void describe_registers(char bank, const uint32_t *values, unsigned count,
                               struct buffer *text) {
    for (unsigned index = 0; index < count; index++)
        buffer_printf(text, "  $%c%-2u 0x%08x%s", bank, index, values[index],
                      index % 4 == 3 || index + 1 == count ? "\n" : "");
}

void describe_context(const struct tile_program *program, const struct sim_tile *tile,
                      unsigned context, struct buffer *text) {
    const struct sim_worker *worker = context < SIM_MAX_WORKERS ? &tile->workers[context] : NULL;
    buffer_printf(text, "tile %u, %s%s, pc 0x%x, ", program->tile, sim_context_name(context),
                  worker && !worker->running ? " (idle)" : "", context_pc(tile, context));
    describe_place(program, context_pc(tile, context), text);
    buffer_puts(text, "\n");
    if (!worker) {
        describe_registers('m', tile->supervisor.m, ISA_M_WRITABLE, text);
        return;
    }
    describe_registers('m', worker->m, ISA_M_VERTEX_BASE + 1, text);
    describe_registers('a', worker->a, ISA_A_WRITABLE, text);
    buffer_printf(text, "  $FP_CTL 0x%x  $FP_STS 0x%x  $REPEAT_COUNT %u\n", worker->fpu.ctl,
                  worker->fpu.sts, worker->repeat_count);
}

void describe_tile(const struct tile_program *program, const struct sim_tile *tile,
                   struct buffer *text) {
    describe_context(program, tile, SIM_SUPERVISOR, text);
    for (unsigned worker = 0; worker < SIM_MAX_WORKERS; worker++)
        if (tile->workers[worker].entry)
            describe_context(program, tile, worker, text);
}
