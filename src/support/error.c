#include "src/support/error.h"

#include <stdlib.h>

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
    return error->message ? error->message : status_name(error->status);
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
const struct error *error_contents(const ipusim_error *error) {
    static const struct error missing = {
        .status = IPUSIM_INVALID_ARGUMENT,
        .message = "there is no error object; the host may be out of memory"};
    return handle_is(error, &error_type) ? &error->error : &missing;
}

const char *status_name(ipusim_status status) {
    static const char *const names[] = {"ok",           "invalid_argument", "invalid_input",
                                        "does_not_fit", "program_failed",   "device_failed",
                                        "cancelled",    "timed_out",        "io_error",
                                        "no_memory",    "unimplemented",    "internal_error"};
    return status >= 0 && status <= IPUSIM_INTERNAL_ERROR ? names[status] : "unknown";
}

const char *recovery_name(ipusim_recovery recovery) {
    static const char *const names[] = {"NONE", "IPU_RESET", "LINK_RESET", "PARTITION_RESET",
                                        "FULL_RESET"};
    return recovery >= 0 && recovery <= IPUSIM_RECOVERY_FULL_RESET ? names[recovery] : "unknown";
}
