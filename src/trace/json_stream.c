#include "src/trace/json_stream.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/support/ledger.h"
#include <uv.h>

#include "src/trace/text.h"

static void fail_to_read(struct json_stream *json) {
    char cause[128];
    uv_strerror_r(uv_translate_sys_error(errno ? errno : EIO), cause, sizeof cause);
    error_set(json->error, IPUSIM_IO_ERROR, "cannot read %s: %s", json->name, cause);
}

static bool refill(struct json_stream *json) {
    if (!json->file || !stream_ok(json))
        return false;
    int size = gzread(json->file, json->chunk, JSON_CHUNK);
    if (size > 0) {
        json->at = json->chunk;
        json->end = json->chunk + size;
        return true;
    }
    int code;
    gzerror(json->file, &code);
    if (code == Z_ERRNO)
        fail_to_read(json);
    else if (code == Z_BUF_ERROR)
        stream_refuse(json, "the trace is truncated: its compressed data ends early");
    else if (code != Z_OK)
        stream_refuse(json, "the compressed data is damaged");
    return false;
}

static inline int look(struct json_stream *json) {
    return json->at < json->end || refill(json) ? *json->at : EOF;
}

static int take(struct json_stream *json) { return look(json) == EOF ? EOF : *json->at++; }

static void begin(struct json_stream *json) {
    json->line = 1;
    if (look(json) != EOF && json->end - json->at >= 3 && memcmp(json->at, "\xef\xbb\xbf", 3) == 0)
        json->at += 3;
}

bool json_stream_open(struct json_stream *json, const char *path, struct error *error) {
    *json = (struct json_stream){.name = path, .error = error, .chunk = malloc(JSON_CHUNK)};
    if (!json->chunk)
        return fail_memory(error);
    if (!ledger_note(path, FILE_SOURCE, error))
        return false;
    json->file = gzopen(path, "rbe");
    if (json->file)
        begin(json);
    else
        fail_to_read(json);
    return stream_ok(json);
}

void json_stream_open_bytes(struct json_stream *json, const char *name, const void *data,
                            size_t size, struct error *error) {
    const unsigned char *bytes = size ? data : "";
    *json = (struct json_stream){
        .name = name, .error = error, .start = bytes, .at = bytes, .end = bytes + size};
    begin(json);
}

void json_stream_close(struct json_stream *json) {
    if (json->file)
        gzclose(json->file);
    free(json->chunk);
    buffer_free(&json->key);
    buffer_free(&json->string);
}

void json_stream_rewind(struct json_stream *json) {
    if (json->file && gzrewind(json->file) != 0)
        fail_to_read(json);
    json->at = json->file ? json->end : json->start;
    begin(json);
}

void stream_refuse(struct json_stream *json, const char *format, ...) {
    struct buffer cause = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&cause, format, arguments);
    va_end(arguments);
    error_set(json->error, IPUSIM_INVALID_INPUT, "%s:%" PRIu64 ": %s", json->name, json->line,
              buffer_text(&cause));
    buffer_free(&cause);
}

static void refuse_unexpected(struct json_stream *json, const char *wanted) {
    if (look(json) == EOF)
        stream_refuse(json, "the trace is truncated: the file ends where %s should be", wanted);
    else if (json->key.size)
        stream_refuse(json, "expected %s after the key \"%.40s\"", wanted, json->key.data);
    else
        stream_refuse(json, "expected %s", wanted);
}

static inline int peek(struct json_stream *json) {
    int next = look(json);
    for (; next == ' ' || next == '\n' || next == '\r' || next == '\t'; next = look(json)) {
        json->line += next == '\n';
        json->at++;
    }
    return stream_ok(json) ? next : EOF;
}

int stream_peek(struct json_stream *json) { return peek(json); }

static inline bool expect(struct json_stream *json, char wanted, const char *description) {
    if (peek(json) != wanted) {
        refuse_unexpected(json, description);
        return false;
    }
    json->at++;
    return true;
}

void stream_enter(struct json_stream *json, char opener) {
    json->is_first = expect(json, opener, opener == '[' ? "a list" : "an object");
}

static inline bool advance(struct json_stream *json, char closer) {
    bool is_first = json->is_first;
    json->is_first = false;
    if (peek(json) == closer) {
        json->at++;
        return false;
    }
    return is_first ? stream_ok(json)
                    : expect(json, ',', closer == ']' ? "',' or ']'" : "',' or '}'");
}

bool stream_item(struct json_stream *json) { return advance(json, ']'); }

static uint32_t take_code_unit(struct json_stream *json) {
    char digits[5] = {0};
    for (size_t at = 0; at < 4; at++)
        digits[at] = (char)take(json);
    if (strspn(digits, "0123456789abcdefABCDEF") != 4)
        refuse_unexpected(json, "four hexadecimal digits");
    return (uint32_t)strtoul(digits, NULL, 16) & 0xffff;
}

static void take_unicode(struct json_stream *json, struct buffer *text) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    uint32_t code = take_code_unit(json);
    if ((code & 0xfc00) == 0xd800 && look(json) == '\\' && take(json) && take(json) == 'u')
        code = 0x10000 + ((code & 0x3ff) << 10 | (take_code_unit(json) & 0x3ff));
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4] = {(unsigned char)(leads[more] | code >> (6 * more))};
    for (unsigned at = 1; at <= more; at++)
        bytes[at] = 0x80 | ((code >> (6 * (more - at))) & 0x3f);
    buffer_append(text, bytes, more + 1);
}

static void take_escape(struct json_stream *json, struct buffer *text) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    int letter = take(json);
    const char *found = letter > 0 ? strchr(letters, letter) : NULL;
    if (found)
        buffer_append(text, &meanings[found - letters], 1);
    else if (letter == 'u')
        take_unicode(json, text);
    else
        refuse_unexpected(json, "a valid escape");
}

static void check_encoding(struct json_stream *json, struct buffer *text) {
    for (size_t at = 0, length; at < text->size; at += length) {
        length = text->data[at] ? utf8_length(text->data + at) : 0;
        if (!length) {
            stream_refuse(json, "a string is not UTF-8 text");
            text->size = 0;
        }
    }
}

static const char *read_string(struct json_stream *json, struct buffer *text) {
    if (!expect(json, '"', "a string"))
        return "";
    text->size = 0;
    buffer_extend(text, 0);
    for (int next; stream_ok(json) && (next = look(json)) != '"';) {
        const unsigned char *plain = json->at;
        while (json->at < json->end && *json->at >= ' ' && *json->at != '"' && *json->at != '\\')
            json->at++;
        buffer_append(text, plain, (size_t)(json->at - plain));
        if (next < ' ') {
            refuse_unexpected(json, "the end of a string");
        } else if (next == '\\') {
            json->at++;
            take_escape(json, text);
        }
        if (text->size > JSON_MAX_STRING)
            stream_refuse(json, "a string is longer than the limit of %d bytes", JSON_MAX_STRING);
    }
    take(json);
    if (text->failed)
        (void)fail_memory(json->error);
    check_encoding(json, text);
    return stream_ok(json) ? text->data : "";
}

const char *stream_string(struct json_stream *json) { return read_string(json, &json->string); }

bool stream_member(struct json_stream *json) {
    if (!advance(json, '}'))
        return false;
    read_string(json, &json->key);
    return expect(json, ':', "':'");
}

bool stream_key_is(const struct json_stream *json, const char *key) {
    return strcmp(buffer_text(&json->key), key) == 0;
}

static inline uint64_t read_number(struct json_stream *json) {
    int next = peek(json);
    bool has_digits = next >= '0' && next <= '9';
    uint64_t value = 0;
    for (; next >= '0' && next <= '9' && value <= JSON_MAX_NUMBER; next = look(json)) {
        value = 10 * value + (uint64_t)(next - '0');
        json->at++;
    }
    if (has_digits && value <= JSON_MAX_NUMBER && next != '.' && next != 'e' && next != 'E')
        return value;
    refuse_unexpected(json, "a whole number from 0 to 2^53");
    return 0;
}

uint64_t stream_number(struct json_stream *json) { return read_number(json); }

void stream_numbers(struct json_stream *json, uint64_t *values, size_t count) {
    size_t found = 0;
    for (stream_enter(json, '['); advance(json, ']'); found++) {
        uint64_t value = read_number(json);
        if (found < count)
            values[found] = value;
    }
    if (found != count)
        stream_refuse(json, "\"%.40s\" has a list of %zu numbers where %zu are needed",
                      buffer_text(&json->key), found, count);
}

static void take_word(struct json_stream *json, const char *word) {
    for (; *word && look(json) == *word; word++)
        json->at++;
    if (*word)
        refuse_unexpected(json, "a value");
}

bool stream_boolean(struct json_stream *json) {
    bool value = peek(json) == 't';
    take_word(json, value ? "true" : "false");
    return value;
}

static void skip_scalar(struct json_stream *json, int next) {
    if (next == '"') {
        stream_string(json);
    } else if (next == 't' || next == 'f') {
        stream_boolean(json);
    } else if (next == '-' || (next >= '0' && next <= '9')) {
        for (; next > 0 && strchr("0123456789+-.eE", next); next = look(json))
            json->at++;
    } else {
        take_word(json, "null");
    }
}

static void skip_value(struct json_stream *json, unsigned depth) {
    int next = peek(json);
    if (next != '[' && next != '{') {
        skip_scalar(json, next);
    } else if (depth == JSON_MAX_DEPTH) {
        stream_refuse(json, "values nest deeper than the limit of %d", JSON_MAX_DEPTH);
    } else {
        stream_enter(json, (char)next);
        while (next == '[' ? stream_item(json) : stream_member(json))
            skip_value(json, depth + 1);
    }
}

void stream_skip(struct json_stream *json) { skip_value(json, 0); }
