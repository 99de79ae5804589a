#include "src/runtime/printing.h"

#include <stdlib.h>
#include <string.h>

#include "isa/csr.h"

enum { LONGEST_LINE = 1 << 20 };

static bool has_print_instruction(const struct image_segment *segment) {
    const struct isa_form *put = isa_first_form(ISA_OP_PUT);
    for (uint32_t at = 0; segment->is_code && at + 4 <= segment->size; at += 4) {
        uint32_t word;
        struct isa_insn insn;
        memcpy(&word, segment->data + at, sizeof word);
        if ((word & put->mask) == put->match && isa_decode(word, &insn) && insn.i == CSR_DBG_BRK_ID)
            return true;
    }
    return false;
}

bool executable_may_print(const ipusim_executable *executable) {
    for (size_t index = 0; index < executable->images.count; index++) {
        const struct image *image = executable->images.items[index];
        for (size_t at = 0; at < image->segments.count; at++)
            if (has_print_instruction(&image->segments.items[at]))
                return true;
    }
    return false;
}

static bool end_line(struct printer *printer, struct open_line *open, uint32_t tile,
                     uint32_t context) {
    struct printed_line *line = open->text.failed ? NULL : ARRAY_PUSH(printer->lines);
    if (!line)
        return false;
    *line = (struct printed_line){open->cycle, tile, context, printer->texts.size};
    buffer_append(&printer->texts, open->text.data, open->text.size);
    open->text.size = 0;
    return buffer_extend(&printer->texts, 1) != NULL;
}

static bool add_note(struct printer *printer, struct open_line *open, uint32_t tile,
                     const struct sim_note *note) {
    open->cycle = note->cycle;
    for (uint32_t left = note->value; left; left >>= 8) {
        char character = (char)left;
        if (character && character != '\n')
            buffer_append(&open->text, &character, 1);
        if ((character == '\n' || open->text.size == LONGEST_LINE) &&
            !end_line(printer, open, tile, note->context))
            return false;
    }
    return true;
}

static bool collect_tile(struct printer *printer, size_t index, uint32_t number,
                         struct sim_tile *tile) {
    size_t count;
    const struct sim_note *notes = sim_tile_take_notes(tile, SIM_NOTE_TEXT, &count);
    if (!count)
        return true;
    if (!printer->open)
        printer->open = (struct open_line **)calloc(printer->tile_count, sizeof *printer->open);
    if (printer->open && !printer->open[index])
        printer->open[index] = calloc(SIM_CONTEXTS, sizeof **printer->open);
    bool ok = printer->open && printer->open[index];
    for (size_t at = 0; ok && at < count; at++)
        ok = add_note(printer, &printer->open[index][notes[at].context], number, &notes[at]);
    return ok;
}

static bool end_open_lines(struct printer *printer, size_t index, uint32_t tile) {
    struct open_line *open = printer->open ? printer->open[index] : NULL;
    for (uint32_t context = 0; open && context < SIM_CONTEXTS; context++) {
        open[context].cycle = UINT64_MAX - 1; /* after all whole lines */
        if (open[context].text.size && !end_line(printer, &open[context], tile, context))
            return false;
    }
    return true;
}

bool printer_collect(struct printer *printer, const ipusim_executable *executable,
                     const struct machine *machine, bool run_has_ended, struct error *error) {
    printer->tile_count = executable->tiles.count;
    for (size_t index = 0; index < executable->tiles.count; index++) {
        uint32_t number = executable->tiles.items[index].tile;
        struct sim_tile *tile = machine_tile(machine, number);
        if (tile && (!collect_tile(printer, index, number, tile) ||
                     (run_has_ended && !end_open_lines(printer, index, number))))
            return fail_memory(error);
    }
    return true;
}

static bool receive_lines(struct printer *printer, struct ranks *ranks, unsigned sender,
                          struct error *error) {
    while (ranks_has_mail(ranks, sender)) {
        struct printed_line line;
        if (!ranks_read(ranks, sender, &line, sizeof line, error))
            return false;
        uint64_t length = min_u64(line.text, LONGEST_LINE);
        line.text = printer->texts.size;
        char *text = buffer_extend(&printer->texts, length + 1);
        struct printed_line *added = text ? ARRAY_PUSH(printer->lines) : NULL;
        if (!added)
            return fail_memory(error);
        *added = line;
        if (!ranks_read(ranks, sender, text, length, error))
            return false;
    }
    return true;
}

bool printer_gather(struct printer *printer, struct ranks *ranks, struct error *error) {
    for (size_t at = 0; ranks->own && at < printer->lines.count; at++) {
        struct printed_line line = printer->lines.items[at];
        const char *text = printer->texts.data + line.text;
        line.text = strlen(text); /* in the mail, the text follows its line */
        buffer_append(&ranks->outgoing[0], &line, sizeof line);
        buffer_puts(&ranks->outgoing[0], text);
    }
    if (ranks->own)
        printer->lines.count = 0;
    bool ok = ranks_exchange(ranks, error);
    for (unsigned sender = 1; ok && ranks->own == 0 && sender < ranks->count; sender++)
        ok = receive_lines(printer, ranks, sender, error);
    return ok;
}

static int compare_lines(const void *a, const void *b) {
    const struct printed_line *left = a, *right = b;
    if (left->cycle != right->cycle)
        return left->cycle < right->cycle ? -1 : 1;
    if (left->tile != right->tile)
        return left->tile < right->tile ? -1 : 1;
    return left->text < right->text ? -1 : left->text > right->text;
}

void printer_release(struct printer *printer, uint64_t cycle,
                     void (*print)(void *user, const char *text), void *user) {
    struct printed_line *lines = printer->lines.items;
    size_t given = 0;
    if (!printer->lines.count)
        return;
    qsort(lines, printer->lines.count, sizeof *lines, compare_lines);
    for (; given < printer->lines.count && lines[given].cycle < cycle; given++)
        print(user, printer->texts.data + lines[given].text);
    printer->lines.count -= given;
    memmove(lines, lines + given, printer->lines.count * sizeof *lines);
    if (!printer->lines.count)
        buffer_free(&printer->texts);
}

void printer_clear(struct printer *printer) {
    for (size_t index = 0; printer->open && index < printer->tile_count; index++) {
        for (unsigned context = 0; printer->open[index] && context < SIM_CONTEXTS; context++)
            buffer_free(&printer->open[index][context].text);
        free(printer->open[index]);
    }
    free((void *)printer->open);
    free(printer->lines.items);
    buffer_free(&printer->texts);
    *printer = (struct printer){0};
}
