#include "src/support/error.h"

#include <stdlib.h>
#include <string.h>

#include "src/support/buffer.h"
#include "src/support/handle.h"

struct ipusim_error {
    struct handle handle;
    struct error error;
};

void error_set(struct error *error, ipusim_status status, const char *format, ...) {
    if (error->status != IPUSIM_OK)
        return;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    error->message = buffer_take(&text);
    /* A refusal without its reason is of no use, and may itself be for want of memory. */
    error->status = error->message || status != IPUSIM_INVALID_INPUT ? status : IPUSIM_NO_MEMORY;
}

void error_prefix(struct error *error, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_puts(&text, error_message(error));
    char *message = buffer_take(&text);
    if (message) {
        free(error->message);
        error->message = message;
    }
}

void error_add_field(struct error *error, const char *name, int64_t value) {
    if (error->field_count == ERROR_MAX_FIELDS)
        return;
    error->fields[error->field_count].name = name;
    error->fields[error->field_count++].value = value;
}

const char *error_message(const struct error *error) {
    return error->message ? error->message : ipusim_status_name(error->status);
}

void error_clear(struct error *error) {
    free(error->message);
    free(error->dump);
    *error = (struct error){.ledger = error->ledger};
}

void error_move(struct error *to, struct error *from) {
    if (to->status == IPUSIM_OK) {
        struct ledger *ledger = to->ledger;
        *to = *from;
        to->ledger = ledger;
        from->message = from->dump = NULL;
    }
    error_clear(from);
}

static void destroy_error(struct handle *handle) { error_clear(&((ipusim_error *)handle)->error); }

static const struct handle_type error_type = {"error", destroy_error};

ipusim_status error_publish(struct error *error, ipusim_error **out) {
    ipusim_status status = error->status;
    if (out) {
        *out = status == IPUSIM_OK ? NULL : handle_create(&error_type, sizeof **out);
        if (*out)
            error_move(&(*out)->error, error);
    }
    error_clear(error);
    return status;
}

/* A failure comes without an error when not even that could be allocated. */
static const struct error *contents(const ipusim_error *error) {
    static const struct error missing = {
        .status = IPUSIM_INVALID_ARGUMENT,
        .message = "there is no error object; the host may be out of memory"};
    return handle_is(error, &error_type) ? &error->error : &missing;
}

ipusim_status ipusim_error_status(const ipusim_error *error) { return contents(error)->status; }

const char *ipusim_error_class(const ipusim_error *error) {
    const struct error *inner = contents(error);
    return inner->class_name ? inner->class_name : ipusim_status_name(inner->status);
}

const char *ipusim_error_message(const ipusim_error *error) {
    return error_message(contents(error));
}

ipusim_recovery ipusim_error_recovery(const ipusim_error *error) {
    return contents(error)->recovery;
}

const char *ipusim_error_dump(const ipusim_error *error) {
    return contents(error)->dump ? contents(error)->dump : "";
}

int32_t ipusim_error_field(const ipusim_error *error, const char *name, int64_t *value) {
    const struct error *inner = contents(error);
    for (unsigned index = 0; name && value && index < inner->field_count; index++) {
        if (strcmp(inner->fields[index].name, name) == 0) {
            *value = inner->fields[index].value;
            return 1;
        }
    }
    return 0;
}

const char *ipusim_error_field_name(const ipusim_error *error, uint32_t index) {
    return index < contents(error)->field_count ? contents(error)->fields[index].name : NULL;
}

const char *ipusim_status_name(ipusim_status status) {
    static const char *const names[] = {"ok",           "invalid_argument", "invalid_input",
                                        "does_not_fit", "program_failed",   "device_failed",
                                        "cancelled",    "timed_out",        "io_error",
                                        "no_memory",    "unimplemented",    "internal_error"};
    return status >= 0 && status <= IPUSIM_INTERNAL_ERROR ? names[status] : "unknown";
}

const char *ipusim_recovery_name(ipusim_recovery recovery) {
    static const char *const names[] = {"NONE", "IPU_RESET", "LINK_RESET", "PARTITION_RESET",
                                        "FULL_RESET"};
    return recovery >= 0 && recovery <= IPUSIM_RECOVERY_FULL_RESET ? names[recovery] : "unknown";
}
