/* What the parts of the trace reader share. */
#pragma once

#include "src/trace/reader.h"

enum field_kind { FIELD_NUMBER, FIELD_NAME, FIELD_BOOLEAN };

/* A member of an object, and where it goes. A null key ends a list of them. */
struct field {
    const char *key;
    enum field_kind kind;
    uint64_t *value;
};

/* Reads the present member's value if it is one of the fields. */
bool read_field(struct trace_reader *reader, const struct field *fields);

/* Reads an object, skipping the members that are not among the fields. */
void read_record(struct trace_reader *reader, const struct field *fields);

uint64_t read_name(struct trace_reader *reader);

/* Appends to the list. */
void read_numbers(struct trace_reader *reader, number_list *list);

/* As ARRAY_PUSH, but within TRACE_MAX_ITEMS, and with the reader's error set if it gives null. */
#define READER_PUSH(reader, array)                                                                 \
    ((__typeof__((array).items))reader_checked(                                                    \
        reader, (array).count, (array).count < TRACE_MAX_ITEMS ? ARRAY_PUSH(array) : NULL))

void *reader_checked(struct trace_reader *reader, size_t count, void *item);

void read_superstep(struct trace_reader *reader);
