/* Makes a call, ready to run. */
#include "src/frontends/call/call.h"

#include <stdlib.h>

#include "src/engine/engine.h"

static void destroy(struct handle *handle) {
    ipusim_call *call = (ipusim_call *)handle;
    handle_release(call->engine);
    handle_release(call->executable);
    for (size_t at = 0; at < call->buffers.count; at++) {
        npy_free(&call->buffers.items[at].array);
        free(call->buffers.items[at].fields.values.items);
    }
    free(call->buffers.items);
    free(call->shown.items);
    free(call->names.items);
    free(call->blocks.items);
}

const struct handle_type call_type = {"call", destroy};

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
    ipusim_run_options run;
    if (!options_copy(&run, sizeof run, run_options, call->error))
        return false;
    run.size = sizeof run;
    run.flags |= options.flags & IPUSIM_CALL_PROFILE ? IPUSIM_RUN_PROFILE : 0;
    return call_build(call, &options) && choose_shown(call, options.shown) &&
           handle_keep_files(call->executable, call->error) &&
           engine_create_loaded(call->executable, &run, &call->engine, call->error) &&
           call_set_registers(call, &options, call_tile(call));
}

ipusim_call *call_create(const ipusim_call_options *options, const ipusim_run_options *run_options,
                         struct error *error) {
    ipusim_call *call = handle_create(&call_type, sizeof *call);
    if (!call) {
        (void)fail_memory(error);
        return NULL;
    }
    call->error = error;
    if (!prepare(call, options, run_options)) {
        handle_release(call);
        return NULL;
    }
    call->error = NULL;
    return call;
}
