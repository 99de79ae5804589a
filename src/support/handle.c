#include "src/support/handle.h"

#include <stdlib.h>
#include <string.h>

enum { HANDLE_MAGIC = 0x49505548, LARGEST_OPTIONS = 4096 };

void *handle_create(const struct handle_type *type, size_t size) {
    struct handle *handle = calloc(1, size);
    if (handle) {
        handle->magic = HANDLE_MAGIC;
        handle->type = type;
        atomic_init(&handle->references, 1);
    }
    return handle;
}

void *handle_retain(const void *object) {
    struct handle *handle = (struct handle *)object;
    if (handle)
        atomic_fetch_add(&handle->references, 1);
    return handle;
}

static const struct handle_type *type_of(const struct handle *handle) {
    return handle && handle->magic == HANDLE_MAGIC ? handle->type : NULL;
}

void handle_release(void *object) {
    struct handle *header = object;
    if (!type_of(header) || atomic_fetch_sub(&header->references, 1) != 1)
        return;
    if (header->type->destroy)
        header->type->destroy(header);
    ledger_free(&header->files);
    header->magic = 0;
    free(header);
}

bool handle_is(const void *object, const struct handle_type *type) {
    return type_of(object) == type;
}

bool handle_check(const void *object, const struct handle_type *type, struct error *error) {
    const struct handle_type *actual = type_of(object);
    if (actual == type)
        return true;
    error->class_name = "invalid_handle";
    if (!actual)
        return fail_argument(error, "the %s handle is %s", type->name,
                             object ? "not a handle" : "null");
    return fail_argument(error, "expected a handle of type %s, but got one of type %s", type->name,
                         actual->name);
}

void handle_take_files(void *object, struct ledger *files) {
    ((struct handle *)object)->files = *files;
    *files = (struct ledger){0};
}

bool handle_keep_files(void *object, struct error *error) {
    struct ledger *work = error->ledger;
    error->ledger = &((struct handle *)object)->files;
    bool ok = !work || ledger_include(work, error);
    error->ledger = work;
    return ok;
}

bool handle_include_files(const void *object, struct error *error) {
    if (!type_of(object))
        return fail_argument(error, "expected a handle");
    return ledger_include(&((const struct handle *)object)->files, error);
}

bool options_copy(void *ours, size_t our_size, const void *theirs, struct error *error) {
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    uint32_t size;
    memcpy(&size, theirs, sizeof size);
    if (size < sizeof size || size > LARGEST_OPTIONS)
        return fail_argument(error, "the options' size is %u: set it to the struct's sizeof", size);
    for (size_t at = our_size; at < size; at++)
        if (((const uint8_t *)theirs)[at])
            return fail_argument(error,
                                 "the options use a field newer than ipusim " IPUSIM_VERSION);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return true;
}

struct ipusim_text {
    struct handle handle;
    struct buffer buffer;
};

static void destroy_text(struct handle *handle) { buffer_free(&((ipusim_text *)handle)->buffer); }

static const struct handle_type text_type = {"text", destroy_text};

bool text_publish(struct buffer *buffer, ipusim_text **text, struct error *error) {
    if (!text) {
        buffer_free(buffer);
        return fail_argument(error, "the pointer that should receive the text is null");
    }
    *text = buffer->failed ? NULL : handle_create(&text_type, sizeof **text);
    if (!*text) {
        buffer_free(buffer);
        return fail_memory(error);
    }
    (*text)->buffer = *buffer;
    *buffer = (struct buffer){0};
    return true;
}

const struct buffer *text_contents(const ipusim_text *text) {
    static const struct buffer empty = {0};
    return handle_is(text, &text_type) ? &text->buffer : &empty;
}
