/* Checks protobuf's wire format before protobuf-c reads it. That library recurses without a bound,
 * allocates far more than an empty message takes in the file, and does not say why it failed. */
#include <jansson.h>
#include <string.h>

#include "src/frontends/onnx/proto.h"

enum { MOST_DEPTH = 64, MOST_FIELDS = 2000000, MOST_PACKED_INTEGERS = 1 << 26 };
enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

struct scanner {
    const uint8_t *start;
    uint64_t fields, packed_integers;
    struct error *error;
};

struct wire_span {
    const uint8_t *at, *end;
};

/* A message that is being scanned, for saying where a problem lies. */
struct frame {
    const ProtobufCMessageDescriptor *descriptor;
    const struct frame *outer;
    unsigned depth;
    struct wire_span name;
};

static bool refuse(const struct scanner *scanner, const struct frame *frame, const uint8_t *at,
                   const char *problem) {
    const struct frame *named = frame;
    while (named && named->name.at == named->name.end)
        named = named->outer;
    if (!named)
        return fail_input(scanner->error, "at byte %td, in a %s: %s", at - scanner->start,
                          frame->descriptor->short_name, problem);
    return fail_input(scanner->error, "at byte %td, in the %s '%.*s': %s", at - scanner->start,
                      named->descriptor->short_name,
                      (int)min_u64((uint64_t)(named->name.end - named->name.at), 200),
                      (const char *)named->name.at, problem);
}

static bool read_varint(struct wire_span *span, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && span->at < span->end; shift += 7) {
        uint8_t byte = *span->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool is_text(struct wire_span span) {
    bool is_ascii = true;
    for (const uint8_t *at = span.at; at < span.end; at++) {
        if (*at < ' ')
            return false;
        is_ascii &= *at < 0x80;
    }
    if (is_ascii)
        return true;
    json_t *checked = json_stringn((const char *)span.at, (size_t)(span.end - span.at));
    bool is_utf8 = checked != NULL;
    json_decref(checked);
    return is_utf8;
}

static unsigned wire_type_of(ProtobufCType type) {
    switch (type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE: return WIRE_BYTES;
    case PROTOBUF_C_TYPE_FLOAT: return WIRE_32_BITS;
    case PROTOBUF_C_TYPE_DOUBLE: return WIRE_64_BITS;
    default: return WIRE_VARINT;
    }
}

static bool scan_message(struct scanner *scanner, struct frame frame, struct wire_span span);

static bool scan_contents(struct scanner *scanner, struct frame *frame,
                          const ProtobufCFieldDescriptor *field, struct wire_span contents) {
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return scan_message(
            scanner, (struct frame){field->descriptor, frame, frame->depth + 1, {0}}, contents);
    bool is_prose = strcmp(field->name, "doc_string") == 0 || strcmp(field->name, "value") == 0;
    if (field->type == PROTOBUF_C_TYPE_STRING && !is_prose && !is_text(contents))
        return refuse(scanner, frame, contents.at, "a name is not printable UTF-8");
    if (strcmp(field->name, "name") == 0)
        frame->name = contents;
    if (wire_type_of(field->type) == WIRE_VARINT)
        for (const uint8_t *at = contents.at; at < contents.end; at++)
            scanner->packed_integers += *at < 0x80;
    return scanner->packed_integers <= MOST_PACKED_INTEGERS ||
           refuse(scanner, frame, contents.at, "more than 67,108,864 integers are not raw data");
}

/* protobuf-c would merge a message that is given twice, in quadratic time. */
static bool is_repeated_wrongly(const struct frame *frame, const ProtobufCFieldDescriptor *field,
                                uint64_t *seen) {
    uint64_t bit = (uint64_t)1 << (field - frame->descriptor->fields) % 64;
    bool again = *seen & bit;
    *seen |= bit;
    return again && field->type == PROTOBUF_C_TYPE_MESSAGE &&
           field->label != PROTOBUF_C_LABEL_REPEATED;
}

static bool scan_field(struct scanner *scanner, struct frame *frame, struct wire_span *span,
                       uint64_t *seen) {
    static const char cut_short[] = "the data ends too soon; is the file cut short?";
    const uint8_t *start = span->at;
    uint64_t key, length = 0, ignored;
    if (!read_varint(span, &key))
        return refuse(scanner, frame, start, cut_short);
    unsigned wire = key & 7;
    if (key < 8 || key > UINT32_MAX || (wire > WIRE_BYTES && wire != WIRE_32_BITS))
        return refuse(scanner, frame, start, "this is not a protobuf field");
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(frame->descriptor, (unsigned)(key >> 3));
    if (field && wire != wire_type_of(field->type) &&
        (wire != WIRE_BYTES || field->label != PROTOBUF_C_LABEL_REPEATED))
        return refuse(scanner, frame, start, "a field has the wrong type");
    if (field && is_repeated_wrongly(frame, field, seen))
        return refuse(scanner, frame, start, "a field is given twice");
    if (wire == WIRE_64_BITS || wire == WIRE_32_BITS)
        length = wire == WIRE_64_BITS ? 8 : 4;
    else if (!read_varint(span, wire == WIRE_BYTES ? &length : &ignored))
        return refuse(scanner, frame, start, cut_short);

    /* A message that is cut short is still entered, to find the innermost place. */
    uint64_t present = min_u64(length, (uint64_t)(span->end - span->at));
    struct wire_span contents = {span->at, span->at + present};
    span->at = contents.end;
    if (field && wire == WIRE_BYTES &&
        (present == length || field->type == PROTOBUF_C_TYPE_MESSAGE) &&
        !scan_contents(scanner, frame, field, contents))
        return false;
    return present == length || refuse(scanner, frame, start, cut_short);
}

static bool scan_message(struct scanner *scanner, struct frame frame, struct wire_span span) {
    if (frame.depth > MOST_DEPTH)
        return refuse(scanner, &frame, span.at, "messages are nested more than 64 deep");
    uint64_t seen = 0;
    while (span.at < span.end) {
        if (++scanner->fields > MOST_FIELDS)
            return refuse(scanner, &frame, span.at, "the file has more than 2,000,000 fields");
        if (!scan_field(scanner, &frame, &span, &seen))
            return false;
    }
    return true;
}

void *message_unpack(const ProtobufCMessageDescriptor *descriptor, const void *bytes, size_t size,
                     struct error *error) {
    struct scanner scanner = {.start = bytes, .error = error};
    if (!size || size > ONNX_MAX_FILE_BYTES) {
        fail_input(error, "the file is %s", size ? "larger than protobuf's 2 GiB" : "empty");
        return NULL;
    }
    if (!scan_message(&scanner, (struct frame){.descriptor = descriptor},
                      (struct wire_span){bytes, scanner.start + size}))
        return NULL;
    ProtobufCMessage *message = protobuf_c_message_unpack(descriptor, NULL, size, bytes);
    if (!message)
        fail_input(error, "a list of numbers is malformed, or the host is out of memory");
    return message;
}

static const void *member(const ProtobufCMessage *message, unsigned offset) {
    return (const char *)message + offset;
}

bool message_field(const ProtobufCMessage *message, unsigned number, size_t index,
                   struct span *bytes) {
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(message->descriptor, number);
    *bytes = (struct span){0};
    if (field && field->type == PROTOBUF_C_TYPE_STRING) {
        *bytes = span_of(text_or_empty(*(const char *const *)member(message, field->offset)));
        return !index;
    }
    if (field)
        return index < *(const size_t *)member(message, field->quantifier_offset);
    for (unsigned i = 0; i < message->n_unknown_fields; i++) {
        const ProtobufCMessageUnknownField *unknown = &message->unknown_fields[i];
        if (unknown->tag != number || unknown->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ||
            index--)
            continue;
        struct wire_span span = {unknown->data, unknown->data + unknown->len};
        uint64_t length;
        read_varint(&span, &length);
        *bytes = (struct span){(const char *)span.at, (size_t)(span.end - span.at)};
        return true;
    }
    return false;
}

const void *message_child(struct ipusim_model *model, const ProtobufCMessage *message,
                          unsigned number, size_t index,
                          const ProtobufCMessageDescriptor *descriptor, struct error *error) {
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(message->descriptor, number);
    if (field)
        return (*(const void *const *const *)member(message, field->offset))[index];
    struct span bytes;
    message_field(message, number, index, &bytes);
    void **slot = ARRAY_PUSH(model->messages);
    if (!slot) {
        (void)fail_memory(error);
        return NULL;
    }
    return *slot = message_unpack(descriptor, bytes.text, bytes.length, error);
}
