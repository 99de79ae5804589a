/* Calls in the public ABI. */
#include "src/frontends/call/call.h"

#include <stdlib.h>

#include "src/engine/engine.h"

static void destroy(struct handle *handle) {
    ipusim_call *call = (ipusim_call *)handle;
    ipusim_release(call->engine);
    ipusim_release(call->executable);
    for (size_t at = 0; at < call->buffers.count; at++) {
        npy_free(&call->buffers.items[at].array);
        free(call->buffers.items[at].fields.values.items);
    }
    free(call->buffers.items);
    free(call->shown.items);
    free(call->names.items);
    free(call->profile.words);
}

static const struct handle_type call_type = {"call", destroy};

static bool choose_shown(ipusim_call *call, const char *const *names) {
    for (size_t at = 0; at < string_count(names); at++) {
        const struct call_buffer *buffer = call_need_buffer(call, "--print", span_of(names[at]));
        if (!buffer)
            return false;
        const char **shown = ARRAY_PUSH(call->shown);
        if (!shown)
            return fail_memory(call->error);
        *shown = buffer->name;
    }
    return true;
}

static bool prepare(ipusim_call *call, const ipusim_call_options *given,
                    const ipusim_run_options *run_options) {
    ipusim_call_options options;
    if (!options_copy(&options, sizeof options, given, call->error))
        return false;
    if (string_count(options.sources) == 0 || options.context < 0 ||
        options.context > IPUSIM_CALL_ALL_WORKERS)
        return fail_argument(call->error,
                             "a call needs a source and one of the IPUSIM_CALL_ contexts");
    if (!call_build(call, &options) || !choose_shown(call, options.shown) ||
        !handle_keep_files(call->executable, call->error) ||
        !engine_create_loaded(call->executable, run_options, &call->engine, call->error) ||
        !call_set_registers(call, &options, call_tile(call)))
        return false;
    if (options.flags & IPUSIM_CALL_PROFILE && call_tile(call)->observer)
        return fail_argument(call->error,
                             "a call can be profiled or checked, but not both at once");
    return !(options.flags & IPUSIM_CALL_PROFILE) ||
           profile_start(&call->profile, call_tile(call)) || fail_memory(call->error);
}

ipusim_status ipusim_call_create(const ipusim_call_options *options,
                                 const ipusim_run_options *run_options, ipusim_call **result,
                                 ipusim_error **out) {
    struct ledger files = {0};
    struct error error = {.ledger = &files};
    if (!result) {
        (void)fail_argument(&error, "ipusim_call_create needs a place for the call");
        return error_publish(&error, out);
    }
    ipusim_call *call = handle_create(&call_type, sizeof *call);
    if (call)
        call->error = &error;
    bool ok = call ? prepare(call, options, run_options) : fail_memory(&error);
    if (ok)
        call->error = NULL;
    else
        ipusim_release(call);
    *result = ok ? call : NULL;
    ledger_free(&files);
    return error_publish(&error, out);
}

ipusim_engine *ipusim_call_engine(const ipusim_call *call) {
    return handle_is(call, &call_type) ? call->engine : NULL;
}

ipusim_simulation *ipusim_call_simulation(const ipusim_call *call) {
    return (ipusim_simulation *)ipusim_call_engine(call);
}

ipusim_status ipusim_call_report(const ipusim_call *call, int32_t form, ipusim_text **text,
                                 ipusim_error **out) {
    struct error error = {0};
    struct buffer report = {0};
    if (!text || (form != IPUSIM_SUMMARY_TEXT && form != IPUSIM_SUMMARY_JSON))
        (void)fail_argument(&error, "a call's report needs a place, and is text or JSON");
    else if (handle_check(call, &call_type, &error) &&
             call_report(call, form == IPUSIM_SUMMARY_JSON, &report, &error))
        (void)text_publish(&report, text, &error);
    buffer_free(&report);
    return error_publish(&error, out);
}
