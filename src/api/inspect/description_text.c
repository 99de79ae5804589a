/* Lays a description out for people: its plain values, and then a table for each list. */
#include <string.h>

#include "src/api/inspect/description.h"

enum { MAX_COLUMNS = 8, WIDEST_PADDING = 48 };

static void print_key(const char *key, struct buffer *text) {
    for (; *key; key++)
        buffer_append(text, *key == '_' ? " " : key, 1);
}

static void print_value(const char *key, const json_t *value, struct buffer *text) {
    if (json_is_string(value)) {
        buffer_puts(text, json_string_value(value));
    } else if (json_is_boolean(value)) {
        buffer_puts(text, json_is_true(value) ? "yes" : "no");
    } else if (json_is_array(value)) {
        buffer_puts(text, "[");
        for (size_t i = 0; i < json_array_size(value); i++)
            buffer_printf(text, "%s%lld", i ? ", " : "",
                          json_integer_value(json_array_get(value, i)));
        buffer_puts(text, "]");
    } else if (!strcmp(key, "address")) {
        buffer_printf(text, "0x%05llx", json_integer_value(value));
    } else {
        buffer_printf(text, "%lld", json_integer_value(value));
    }
}

/* Prints the heading if `is_heading`. Widens the columns to fit. */
static void print_row(json_t *row, bool is_heading, size_t *widths, struct buffer *text) {
    const char *key;
    json_t *value;
    size_t column = 0, padding = 0;
    json_object_foreach(row, key, value) {
        buffer_printf(text, "  %*s", (int)padding, "");
        size_t start = text->size;
        if (is_heading)
            print_key(key, text);
        else
            print_value(key, value, text);
        size_t width = min_u64(text->size - start, WIDEST_PADDING);
        widths[column] = max_u64(widths[column], width);
        padding = widths[column++] - width;
    }
    buffer_puts(text, "\n");
}

static void print_table(const json_t *rows, struct buffer *text) {
    size_t widths[MAX_COLUMNS] = {0};
    struct buffer trial = {0};
    for (int pass = 0; pass < 2 && json_array_size(rows); pass++) {
        struct buffer *into = pass ? text : &trial;
        print_row(json_array_get(rows, 0), true, widths, into);
        for (size_t i = 0; i < json_array_size(rows); i++)
            print_row(json_array_get(rows, i), false, widths, into);
    }
    text->failed |= trial.failed;
    buffer_free(&trial);
}

static const char *string_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void print_vertex(const json_t *vertex, struct buffer *text) {
    buffer_printf(text, "\n%s %s: %lld bytes of state, entry %s\n", string_at(vertex, "kind"),
                  string_at(vertex, "name"),
                  json_integer_value(json_object_get(vertex, "state_bytes")),
                  string_at(vertex, "entry"));
    if (string_at(vertex, "problem"))
        buffer_printf(text, "  cannot be bound by name: %s\n", string_at(vertex, "problem"));
    print_table(json_object_get(vertex, "fields"), text);
}

static void print_list(const json_t *document, const char *key, const json_t *rows,
                       struct buffer *text) {
    if (json_object_get(json_array_get(rows, 0), "state_bytes")) {
        for (size_t i = 0; i < json_array_size(rows); i++)
            print_vertex(json_array_get(rows, i), text);
        return;
    }
    const json_t *tile = json_object_get(document, "symbols_of_tile");
    buffer_printf(text, "\n%s", key);
    if (tile && !strcmp(key, "symbols"))
        buffer_printf(text, " of tile %lld", json_integer_value(tile));
    buffer_puts(text, ":\n");
    print_table(rows, text);
}

void description_print(const json_t *document, struct buffer *text) {
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)document, key, value) {
        if (json_is_array(value) || !strcmp(key, "format") || !strcmp(key, "symbols_of_tile"))
            continue;
        print_key(key, text);
        buffer_printf(text, ":%*s", 14 - (int)strlen(key), "");
        print_value(key, value, text);
        buffer_puts(text, "\n");
    }
    json_object_foreach((json_t *)document, key, value) {
        if (json_is_array(value))
            print_list(document, key, value, text);
    }
}
