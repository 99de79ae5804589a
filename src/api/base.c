/* What every client needs: versions, handles, texts and errors. */
#include <string.h>

#include "ipusim/ipusim.h"
#include "src/support/handle.h"
#include "src/support/suggest.h"

uint32_t ipusim_abi_version(void) { return IPUSIM_ABI_VERSION; }

const char *ipusim_version(void) { return IPUSIM_VERSION; }

void ipusim_release(void *handle) { handle_release(handle); }

const char *ipusim_text_data(const ipusim_text *text) { return buffer_text(text_contents(text)); }

uint64_t ipusim_text_size(const ipusim_text *text) { return text_contents(text)->size; }

ipusim_status ipusim_error_status(const ipusim_error *error) {
    return error_contents(error)->status;
}

const char *ipusim_error_class(const ipusim_error *error) {
    const struct error *inner = error_contents(error);
    return inner->class_name ? inner->class_name : status_name(inner->status);
}

const char *ipusim_error_message(const ipusim_error *error) {
    return error_message(error_contents(error));
}

ipusim_recovery ipusim_error_recovery(const ipusim_error *error) {
    return error_contents(error)->recovery;
}

const char *ipusim_error_dump(const ipusim_error *error) {
    return error_contents(error)->dump ? error_contents(error)->dump : "";
}

int32_t ipusim_error_field(const ipusim_error *error, const char *name, int64_t *value) {
    const struct error *inner = error_contents(error);
    for (unsigned index = 0; name && value && index < inner->field_count; index++) {
        if (strcmp(inner->fields[index].name, name) == 0) {
            *value = inner->fields[index].value;
            return 1;
        }
    }
    return 0;
}

const char *ipusim_error_field_name(const ipusim_error *error, uint32_t index) {
    return index < error_contents(error)->field_count ? error_contents(error)->fields[index].name
                                                      : NULL;
}

const char *ipusim_status_name(ipusim_status status) { return status_name(status); }

const char *ipusim_recovery_name(ipusim_recovery recovery) { return recovery_name(recovery); }

const char *ipusim_suggest(const char *word, const char *const *candidates, uint64_t count) {
    struct suggestion suggestion = {.word = word};
    for (uint64_t index = 0; word && candidates && index < count; index++)
        if (candidates[index])
            suggestion_offer(&suggestion, candidates[index]);
    return suggestion.best;
}

ipusim_status ipusim_check_outputs(const void *const *handles, const char *const *paths,
                                   ipusim_error **error) {
    struct ledger ledger = {0};
    struct error failure = {.ledger = &ledger};
    ledger_check_outputs(handles, paths, &failure);
    ledger_free(&ledger);
    return error_publish(&failure, error);
}
