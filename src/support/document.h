/* JSON that people write, such as jobs and targets: parsing it, and checking its keys and values.
 */
#pragma once

#include <jansson.h>

#include "src/support/buffer.h"
#include "src/support/error.h"

enum { DOCUMENT_MAX_BYTES = 16 << 20, DOCUMENT_MAX_VALUES = 1000000 };

/* The top-level object, or null. `name` is for messages. */
json_t *document_parse(const char *name, const char *text, size_t size, struct error *error);

/* Refuses anything but an object whose keys are all in the list, which ends with null. Any object
 * may have a "description". */
bool document_check_keys(json_t *object, const char *const *keys, struct error *error);
bool document_is_remark(const char *key);

/* Refuses a "format" other than this one, such as "ipusim-job/1". */
bool document_check_format(json_t *document, const char *format, struct error *error);

/* Fails with what was expected, such as "a string", and what is there instead. */
bool document_refuse(const json_t *value, const char *expected, struct error *error);
bool document_string(const json_t *value, const char **text, struct error *error);

/* Takes 1024, 1.325e9, and either of those or "0x400" in a string. */
bool document_number(const json_t *value, uint64_t *number, struct error *error);
bool number_parse(const char *text, uint64_t *number);

/* Gives `ok`; if that is false, it first puts the key in front of the error's message. */
bool document_within(const char *key, bool ok, struct error *error);

/* Appends the value and a newline, and releases it. Null makes the buffer fail. */
void document_print(json_t *value, size_t flags, struct buffer *text);
/* A string in which bytes that are not UTF-8, as in a path, have become question marks. */
json_t *document_text(const char *text);
