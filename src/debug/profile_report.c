/* Gathers the counts of all tiles by source line, and shows them. */
#include <inttypes.h>
#include <stdlib.h>

#include "isa/print/print.h"
#include "src/debug/profile_counts.h"
#include "src/support/document.h"
#include "src/support/figures.h"
#include "src/toolchain/source_files.h"

enum { LINES_OF_CONTEXT = 2, LONGEST_GAP_SHOWN = 8, STALL_COLUMNS = 26, BUSIEST_SHOWN = 10 };

/* One source line; or, where the line is unknown, one symbol or instruction. */
struct row {
    const char *file;   /* null where the line is unknown */
    const char *symbol; /* null unless the row is all of a symbol */
    uint32_t line, address;
    const struct tile_program *program; /* the first that ran it, at that address */
    struct line_counts counts;
    uint64_t tiles, most_slots; /* that ran it, and on any one of them */
    const struct tile_program *latest;
    uint64_t latest_slots;
};

struct rows {
    struct row *items;
    size_t count, capacity;
    struct name_table keys;
};

struct gathering {
    enum profile_form form;
    struct rows lines, functions;
    const struct image *image; /* of the latest tile */
    uint32_t *known_lines;     /* for each of its words with a line: the row, plus 1 */
};

/* The user's files come first, then built-in ones such as "<call>", then code with no source. */
static int file_rank(const struct row *row) { return !row->file ? 2 : row->file[0] == '<'; }

static int row_order(const void *a, const void *b) {
    const struct row *first = a, *second = b;
    int order = file_rank(first) - file_rank(second);
    if (order == 0 && first->file)
        order = strcmp(first->file, second->file);
    if (order == 0)
        order = (first->line > second->line) - (first->line < second->line);
    if (order == 0 && first->symbol && second->symbol && first->address == second->address)
        order = strcmp(first->symbol, second->symbol);
    return order ? order : (first->address > second->address) - (first->address < second->address);
}

static bool same_file(const struct row *a, const struct row *b) {
    return a->file && b->file ? strcmp(a->file, b->file) == 0 : a->file == b->file;
}

/* Gives the row with that key, which starts as `fresh`; -1 without memory. */
static int32_t find_row(struct rows *rows, const char *key, struct row fresh) {
    int32_t found = names_find(&rows->keys, span_of(key));
    if (found >= 0)
        return found;
    struct row *row = ARRAY_PUSH(*rows);
    if (!row || !names_set_copy(&rows->keys, key, (int32_t)rows->count - 1))
        return -1;
    *row = fresh;
    return (int32_t)rows->count - 1;
}

static int32_t find_line(struct gathering *gathering, struct row fresh) {
    uint32_t *known = &gathering->known_lines[(fresh.address - SIM_MEMORY_BASE) / 4];
    if (*known)
        return (int32_t)*known - 1;
    bool has_line = image_line_at(fresh.program->image, fresh.address, &fresh.file, &fresh.line);
    if (!has_line && gathering->form == PROFILE_OF_RUN)
        return find_row(&gathering->lines, fresh.symbol, fresh);
    struct buffer key = {0};
    buffer_printf(&key, "\n%u:%s", has_line ? fresh.line : fresh.address,
                  has_line ? fresh.file : "");
    fresh.symbol = NULL;
    int32_t found = key.failed ? -1 : find_row(&gathering->lines, key.data, fresh);
    buffer_free(&key);
    *known = (uint32_t)(found + 1);
    return found;
}

static void add_counts(struct row *row, const struct tile_program *program,
                       const struct line_counts *counts) {
    if (row->latest != program) {
        row->latest = program;
        row->latest_slots = 0;
        row->tiles++;
    }
    row->latest_slots += counts->slots;
    row->most_slots = max_u64(row->most_slots, row->latest_slots);
    row->counts.executions += counts->executions;
    row->counts.cycles += counts->cycles;
    row->counts.slots += counts->slots;
    for (unsigned cause = 0; cause <= PROFILE_WAITING; cause++)
        row->counts.stalls[cause] += counts->stalls[cause];
}

static bool gather_word(struct gathering *gathering, const struct tile_program *program,
                        uint32_t address, const struct line_counts *counts) {
    struct tile_symbol symbol;
    bool is_named = tile_program_symbol_at(program, address, &symbol);
    struct row fresh = {
        .symbol = is_named ? symbol.name : "(no symbol)", .address = address, .program = program};
    int32_t function = find_row(&gathering->functions, fresh.symbol, fresh);
    int32_t line = find_line(gathering, fresh);
    if (function < 0 || line < 0)
        return false;
    add_counts(&gathering->functions.items[function], program, counts);
    add_counts(&gathering->lines.items[line], program, counts);
    return true;
}

static bool gather_tile(struct gathering *gathering, const struct tile_program *program,
                        const struct tile_profile *tile) {
    if (gathering->image != program->image)
        memset(gathering->known_lines, 0, PROFILE_WORDS * sizeof *gathering->known_lines);
    gathering->image = program->image;
    for (uint32_t page = 0; page < COUNT_OF(tile->pages); page++)
        for (uint32_t word = 0; tile->pages[page] && word < PROFILE_PAGE_WORDS; word++)
            if (tile->pages[page][word].executions &&
                !gather_word(gathering, program,
                             SIM_MEMORY_BASE + 4 * (page * PROFILE_PAGE_WORDS + word),
                             &tile->pages[page][word]))
                return false;
    return tile->lost.executions == 0;
}

static void sort_rows(struct rows *rows, int (*order)(const void *, const void *)) {
    if (rows->count)
        qsort(rows->items, rows->count, sizeof *rows->items, order);
}

static bool gather(const struct profile *profile, struct gathering *gathering) {
    gathering->known_lines = calloc(PROFILE_WORDS, sizeof *gathering->known_lines);
    bool ok = gathering->known_lines;
    for (size_t index = 0; ok && index < profile->executable->tiles.count; index++)
        ok = gather_tile(gathering, &profile->executable->tiles.items[index],
                         &profile->tiles[index]);
    free(gathering->known_lines);
    names_free(&gathering->lines.keys);
    names_free(&gathering->functions.keys);
    return ok;
}

static void gathering_free(struct gathering *gathering) {
    free(gathering->lines.items);
    free(gathering->functions.items);
}

static const char *cause_name(unsigned cause) {
    return cause == PROFILE_WAITING ? "wait" : sim_stall_name(cause);
}

static void append_instruction(const struct image *image, uint32_t address, struct buffer *text) {
    uint32_t words[2];
    struct isa_insn first, second;
    char printed[ISA_TEXT_BYTES];
    image_read(image, address, words, sizeof words);
    if (isa_decode(words[0], &first) && first.coissue && isa_decode(words[1], &second))
        isa_print_group(&first, &second, printed);
    else
        isa_print_word(words[0], printed);
    buffer_puts(text, printed);
}

static void print_counts(const struct line_counts *counts, struct buffer *text) {
    buffer_printf(text, "%10" PRIu64 " %10" PRIu64 "  ", counts->executions, counts->cycles);
    size_t start = text->size;
    for (unsigned cause = 0; cause <= PROFILE_WAITING; cause++)
        if (counts->stalls[cause])
            buffer_printf(text, "%s%s %" PRIu64, text->size > start ? ", " : "", cause_name(cause),
                          counts->stalls[cause]);
    buffer_printf(text, "%*s", (int)(STALL_COLUMNS - min_u64(text->size - start, STALL_COLUMNS)),
                  "");
}

static void print_idle_lines(struct source_files *sources, const char *file, uint32_t first,
                             uint32_t end, struct buffer *text) {
    struct span source;
    for (uint32_t line = first; line < end && source_files_line(sources, file, line, &source);
         line++) {
        buffer_printf(text, "%*s %5u%s", 23 + STALL_COLUMNS, "", line, source.length ? "  " : "");
        append_printable(text, source);
        buffer_puts(text, "\n");
    }
}

/* The heading of a file, or the lines between two that ran. */
static void print_lead_in(struct source_files *sources, const struct row *previous,
                          const struct row *row, struct buffer *text) {
    bool continues = previous && same_file(previous, row);
    if (!continues) {
        buffer_printf(text, "\n%10s %10s  %-*s %5s  ", "executions", "cycles", STALL_COLUMNS,
                      "stalls", "line");
        append_printable(text, span_of(row->file ? row->file : "(no source)"));
        buffer_puts(text, "\n");
    }
    if (!row->file)
        return;
    uint32_t first = continues ? previous->line + 1 : 1;
    if (row->line - first > (continues ? LONGEST_GAP_SHOWN : LINES_OF_CONTEXT)) {
        if (continues)
            buffer_printf(text, "%*s %5s\n", 23 + STALL_COLUMNS, "", "...");
        first = row->line - LINES_OF_CONTEXT;
    }
    print_idle_lines(sources, row->file, first, row->line, text);
}

static void print_source(struct source_files *sources, const struct row *row, bool trims,
                         struct buffer *text) {
    struct span source;
    if (row->symbol) {
        append_printable(text, span_of(row->symbol));
    } else if (row->file && source_files_line(sources, row->file, row->line, &source)) {
        for (; trims && source.length && strchr(" \t", *source.text); source.length--)
            source.text++;
        append_printable(text, source);
    } else {
        append_instruction(row->program->image, row->address, text);
    }
    buffer_puts(text, "\n");
}

static int busiest_first(const void *a, const void *b) {
    const struct row *first = a, *second = b;
    if (first->counts.slots != second->counts.slots)
        return first->counts.slots > second->counts.slots ? -1 : 1;
    return row_order(a, b);
}

static void print_busiest(struct source_files *sources, struct rows *rows, const char *what,
                          struct buffer *text) {
    uint64_t all = 0;
    for (size_t index = 0; index < rows->count; index++)
        all += rows->items[index].counts.slots;
    sort_rows(rows, busiest_first);
    buffer_printf(text, "\n%6s %14s %12s %6s  busiest %s\n", "share", "slots", "most on one",
                  "tiles", what);
    for (size_t index = 0; index < min_u64(rows->count, BUSIEST_SHOWN); index++) {
        const struct row *row = &rows->items[index];
        buffer_printf(
            text, "%6s %14s %12s %6" PRIu64 "  ", figure_share(row->counts.slots, all).text,
            figure_count(row->counts.slots).text, figure_count(row->most_slots).text, row->tiles);
        if (row->file) {
            append_printable(text, span_of(path_basename(row->file)));
            buffer_printf(text, ":%u  ", row->line);
        }
        print_source(sources, row, true, text);
    }
}

void profile_text(const struct profile *profile, enum profile_form form, struct buffer *text) {
    struct gathering gathering = {.form = form};
    struct source_files sources = {0};
    text->failed |= !gather(profile, &gathering);
    if (!text->failed && form == PROFILE_OF_RUN) {
        print_busiest(&sources, &gathering.functions, "symbols", text);
        print_busiest(&sources, &gathering.lines, "lines", text);
    }
    sort_rows(&gathering.lines, row_order);
    for (size_t index = 0; !text->failed && index < gathering.lines.count; index++) {
        const struct row *row = &gathering.lines.items[index];
        print_lead_in(&sources, index ? row - 1 : NULL, row, text);
        print_counts(&row->counts, text);
        buffer_printf(text, row->file ? " %5u  " : " %05x  ", row->file ? row->line : row->address);
        print_source(&sources, row, false, text);
    }
    text->failed |= sources.failed;
    source_files_free(&sources);
    gathering_free(&gathering);
}

static json_t *row_json(const struct row *row) {
    json_t *stalls = json_object();
    bool failed = false;
    for (unsigned cause = 0; cause <= PROFILE_WAITING; cause++)
        if (row->counts.stalls[cause])
            failed |= json_object_set_new(stalls, cause_name(cause),
                                          json_integer((json_int_t)row->counts.stalls[cause])) != 0;
    struct buffer symbol = {0};
    tile_program_name_address(row->program, row->address, &symbol);
    json_t *result = json_pack(
        "{so? sI sI so? sI sI so sI sI sI}", "file", row->file ? document_text(row->file) : NULL,
        "line", (json_int_t)row->line, "address", (json_int_t)row->address, "symbol",
        document_text(buffer_text(&symbol)), "executions", (json_int_t)row->counts.executions,
        "cycles", (json_int_t)row->counts.cycles, "stalls", stalls, "slots",
        (json_int_t)row->counts.slots, "most_slots", (json_int_t)row->most_slots, "tiles",
        (json_int_t)row->tiles);
    buffer_free(&symbol);
    if (failed)
        json_decref(result);
    return failed ? NULL : result;
}

json_t *profile_json(const struct profile *profile, enum profile_form form) {
    struct gathering gathering = {.form = form};
    json_t *list = json_array();
    bool ok = gather(profile, &gathering);
    sort_rows(&gathering.lines, row_order);
    for (size_t index = 0; ok && index < gathering.lines.count; index++)
        ok = json_array_append_new(list, row_json(&gathering.lines.items[index])) == 0;
    gathering_free(&gathering);
    if (!ok)
        json_decref(list);
    return ok ? list : NULL;
}
