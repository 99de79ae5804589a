#include "src/toolchain/source_files.h"

#include <stdlib.h>

#include "src/support/file.h"

enum { MOST_BYTES_READ = 64 << 20 };

struct source_file {
    struct buffer text;
    ARRAY(uint32_t) line_starts;
};

static void load(struct source_files *sources, const char *path, struct source_file *file) {
    struct error ignored = {0};
    bool ok = file_is_regular(path) &&
              file_read_text(path, MOST_BYTES_READ - sources->bytes, &file->text, &ignored);
    sources->failed |= ignored.status == IPUSIM_NO_MEMORY;
    error_clear(&ignored);
    sources->bytes += ok ? file->text.size : 0;
    for (size_t at = 0; ok && at < file->text.size; at += strcspn(file->text.data + at, "\n") + 1) {
        uint32_t *start = ARRAY_PUSH(file->line_starts);
        sources->failed |= !start;
        if (!start)
            return;
        *start = (uint32_t)at;
    }
}

bool source_files_line(struct source_files *sources, const char *path, uint32_t line,
                       struct span *text) {
    int32_t index = names_find(&sources->paths, span_of(path));
    if (index < 0) {
        index = (int32_t)sources->files.count;
        sources->failed |=
            !ARRAY_PUSH(sources->files) || !names_set(&sources->paths, span_of(path), index);
        if (sources->failed)
            return false;
        load(sources, path, &sources->files.items[index]);
    }
    const struct source_file *file = &sources->files.items[index];
    if (sources->failed || line == 0 || line > file->line_starts.count)
        return false;
    text->text = file->text.data + file->line_starts.items[line - 1];
    text->length = strcspn(text->text, "\n");
    return true;
}

void source_files_free(struct source_files *sources) {
    for (size_t index = 0; index < sources->files.count; index++) {
        buffer_free(&sources->files.items[index].text);
        free(sources->files.items[index].line_starts.items);
    }
    free(sources->files.items);
    names_free(&sources->paths);
}

void append_printable(struct buffer *out, struct span text) {
    enum { LONGEST_LINE = 400 };
    for (size_t at = 0; at < min_u64(text.length, LONGEST_LINE); at++) {
        bool is_control = (uint8_t)text.text[at] < ' ' && text.text[at] != '\t';
        buffer_append(out, is_control ? "?" : &text.text[at], 1);
    }
}
