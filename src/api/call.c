/* Calls of one function or vertex. */
#include "src/frontends/call/call.h"

ipusim_status ipusim_call_create(const ipusim_call_options *options,
                                 const ipusim_run_options *run_options, ipusim_call **result,
                                 ipusim_error **out) {
    struct ledger files = {0};
    struct error error = {.ledger = &files};
    if (result)
        *result = call_create(options, run_options, &error);
    else
        (void)fail_argument(&error, "ipusim_call_create needs a place for the call");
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
