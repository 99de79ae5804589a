/* Counts what each instruction costs, and shows the counts beside the source. */
#include <inttypes.h>
#include <stdlib.h>

#include "isa/print/print.h"
#include "src/frontends/call/call.h"
#include "src/toolchain/source_files.h"

enum {
    WORDS = SIM_REGION0_BYTES / 4,
    WAITING = SIM_STALL_COUNT,
    LINES_OF_CONTEXT = 2,
    LONGEST_GAP_SHOWN = 8,
    STALL_COLUMNS = 26
};

static struct line_counts *counts_at(const struct profile *profile, uint32_t pc) {
    return &profile->words[(pc - SIM_MEMORY_BASE) / 4 % WORDS];
}

/* Whatever time passed since the supervisor's last instruction, and is no stall, it has waited. */
static void count_supervisor(struct profile *profile, const struct sim_summary *issue) {
    struct line_counts *counts = counts_at(profile, issue->pc);
    counts->cycles += 1 + issue->hazard_stall;
    counts->stalls[SIM_STALL_HAZARD] += issue->hazard_stall;
    if (profile->has_previous) {
        const struct sim_summary *previous = &profile->previous;
        struct line_counts *before = counts_at(profile, previous->pc);
        uint64_t gap = issue->cycle - issue->hazard_stall - previous->cycle - 1;
        uint64_t stall = min_u64(previous->stall_length, gap);
        before->cycles += gap;
        before->stalls[previous->stall] += stall;
        before->stalls[WAITING] += gap - stall;
    }
    profile->previous = *issue;
    profile->has_previous = true;
}

static void on_summaries(void *user, const struct sim_summary *summaries, size_t count) {
    struct profile *profile = user;
    for (const struct sim_summary *summary = summaries; summary < summaries + count; summary++) {
        struct line_counts *counts = counts_at(profile, summary->pc);
        counts->executions += summary->executions;
        if (summary->is_supervisor) {
            count_supervisor(profile, summary);
        } else {
            counts->cycles += profile->turn_cycles * (summary->executions + summary->stall_length);
            counts->stalls[summary->stall] += profile->turn_cycles * summary->stall_length;
        }
    }
}

static void on_issue(void *user, const struct sim_tile *tile, const struct sim_issue *issue) {
    (void)tile;
    struct sim_summary summary = sim_summary_of(issue);
    on_summaries(user, &summary, 1);
}

bool profile_start(struct profile *profile, struct sim_tile *tile) {
    profile->words = calloc(WORDS, sizeof *profile->words);
    profile->turn_cycles = tile->target->workers;
    profile->observer = (struct sim_observer){
        .user = profile, .issued = on_issue, .is_selective = true, .summarised = on_summaries};
    tile->observer = profile->words ? &profile->observer : NULL;
    return profile->words != NULL;
}

/* One source line; or, where the line is unknown, one instruction. */
struct row {
    const char *file; /* null where the line is unknown */
    uint32_t line, address;
    struct line_counts counts;
};

struct rows {
    struct row *items;
    size_t count, capacity;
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
    return order ? order : (first->address > second->address) - (first->address < second->address);
}

static bool same_file(const struct row *a, const struct row *b) {
    return a->file && b->file ? strcmp(a->file, b->file) == 0 : a->file == b->file;
}

static bool collect_rows(const struct profile *profile, const struct image *image,
                         struct rows *rows) {
    for (uint32_t word = 0; word < WORDS; word++) {
        if (profile->words[word].executions == 0)
            continue;
        struct row *row = ARRAY_PUSH(*rows);
        if (!row)
            return false;
        *row = (struct row){.address = SIM_MEMORY_BASE + 4 * word, .counts = profile->words[word]};
        image_line_at(image, row->address, &row->file, &row->line);
    }
    if (rows->count == 0)
        return true;
    qsort(rows->items, rows->count, sizeof *rows->items, row_order);
    struct row *last = rows->items;
    for (const struct row *row = last + 1; row < rows->items + rows->count; row++) {
        if (!row->file || !same_file(row, last) || row->line != last->line) {
            *++last = *row;
            continue;
        }
        last->counts.executions += row->counts.executions;
        last->counts.cycles += row->counts.cycles;
        for (unsigned cause = 0; cause <= WAITING; cause++)
            last->counts.stalls[cause] += row->counts.stalls[cause];
    }
    rows->count = (size_t)(last + 1 - rows->items);
    return true;
}

static const char *cause_name(unsigned cause) {
    return cause == WAITING ? "wait" : sim_stall_name(cause);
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
    for (unsigned cause = 0; cause <= WAITING; cause++)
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

bool profile_text(const struct profile *profile, const struct image *image, struct buffer *text) {
    struct rows rows = {0};
    struct source_files sources = {0};
    bool ok = collect_rows(profile, image, &rows);
    for (size_t index = 0; ok && index < rows.count; index++) {
        const struct row *row = &rows.items[index];
        struct span source;
        print_lead_in(&sources, index ? row - 1 : NULL, row, text);
        print_counts(&row->counts, text);
        buffer_printf(text, row->file ? " %5u  " : " %05x  ", row->file ? row->line : row->address);
        if (row->file && source_files_line(&sources, row->file, row->line, &source))
            append_printable(text, source);
        else
            append_instruction(image, row->address, text);
        buffer_puts(text, "\n");
    }
    text->failed |= sources.failed;
    source_files_free(&sources);
    free(rows.items);
    return ok;
}

static json_t *row_json(const struct row *row, const struct image *image) {
    json_t *stalls = json_object();
    bool failed = false;
    for (unsigned cause = 0; cause <= WAITING; cause++)
        if (row->counts.stalls[cause])
            failed |= json_object_set_new(stalls, cause_name(cause),
                                          json_integer((json_int_t)row->counts.stalls[cause])) != 0;
    struct buffer symbol = {0};
    image_name_address(image, row->address, &symbol);
    json_t *result = json_pack(
        "{so? sI sI so? sI sI so}", "file", row->file ? json_string(row->file) : NULL, "line",
        (json_int_t)row->line, "address", (json_int_t)row->address, "symbol",
        json_string(buffer_text(&symbol)), "executions", (json_int_t)row->counts.executions,
        "cycles", (json_int_t)row->counts.cycles, "stalls", stalls);
    buffer_free(&symbol);
    if (failed)
        json_decref(result);
    return failed ? NULL : result;
}

json_t *profile_json(const struct profile *profile, const struct image *image) {
    struct rows rows = {0};
    json_t *list = json_array();
    bool ok = collect_rows(profile, image, &rows);
    for (size_t index = 0; ok && index < rows.count; index++)
        ok = json_array_append_new(list, row_json(&rows.items[index], image)) == 0;
    free(rows.items);
    if (!ok)
        json_decref(list);
    return ok ? list : NULL;
}
