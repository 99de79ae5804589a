#include "src/trace/read_record.h"

uint64_t read_name(struct trace_reader *reader) {
    uint32_t id;
    return lexicon_intern(&reader->names, stream_string(&reader->json), &id, reader->json.error)
               ? id
               : 0;
}

bool read_field(struct trace_reader *reader, const struct field *fields) {
    struct json_stream *json = &reader->json;
    for (; fields->key; fields++) {
        if (!stream_key_is(json, fields->key))
            continue;
        if (stream_peek(json) == 'n')
            stream_skip(json);
        else if (fields->kind == FIELD_NAME)
            *fields->value = read_name(reader);
        else
            *fields->value =
                fields->kind == FIELD_NUMBER ? stream_number(json) : stream_boolean(json);
        return true;
    }
    return false;
}

void read_record(struct trace_reader *reader, const struct field *fields) {
    for (stream_enter(&reader->json, '{'); stream_member(&reader->json);)
        if (!read_field(reader, fields))
            stream_skip(&reader->json);
}

void *reader_checked(struct trace_reader *reader, size_t count, void *item) {
    if (!item && count >= TRACE_MAX_ITEMS)
        stream_refuse(&reader->json, "a list is longer than the limit of %d", TRACE_MAX_ITEMS);
    else if (!item)
        (void)fail_memory(reader->json.error);
    return item;
}

void read_numbers(struct trace_reader *reader, number_list *list) {
    for (stream_enter(&reader->json, '['); stream_item(&reader->json);) {
        bool has_room = list->count < min_u64(list->capacity, TRACE_MAX_ITEMS);
        uint64_t *value = has_room ? &list->items[list->count++] : READER_PUSH(reader, *list);
        if (value)
            *value = stream_number(&reader->json);
    }
}
