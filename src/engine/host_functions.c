/* Host functions, which gather the FIFOs of a function's arguments behind one callback. */
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/support/float_state.h"

struct argument {
    struct host_function *function;
    const struct stream *stream;
    void *data;
    bool is_last_input;
};

struct host_function {
    struct host_function *next;
    ipusim_host_function callback;
    void *user;
    size_t input_count;
    ARRAY(struct argument) arguments; /* the inputs, then the outputs */
    void **buffers;                   /* of each of those */
};

static int32_t move_argument(void *user, void *data, uint64_t bytes) {
    const struct argument *argument = user;
    const struct host_function *function = argument->function;
    if (argument->stream->kind == STREAM_TO_DEVICE)
        memcpy(data, argument->data, bytes);
    else
        memcpy(argument->data, data, bytes);
    if (!argument->is_last_input)
        return IPUSIM_STREAM_DONE;
    bool was_inside = float_state_leave();
    int32_t failure = function->callback(function->user, (const void *const *)function->buffers,
                                         function->buffers + function->input_count);
    float_state_return(was_inside);
    return failure ? IPUSIM_STREAM_FAILED : IPUSIM_STREAM_DONE;
}

void host_functions_free(struct host_function *list) {
    while (list) {
        struct host_function *next = list->next;
        for (size_t i = 0; i < list->arguments.count; i++)
            free(list->arguments.items[i].data);
        free(list->arguments.items);
        free(list->buffers);
        free(list);
        list = next;
    }
}

static bool find_arguments(const ipusim_engine *engine, const char *name, enum stream_kind kind,
                           struct host_function *function, struct error *error) {
    for (size_t i = 0;; i++) {
        struct buffer text = {0};
        buffer_printf(&text, HOST_ARGUMENT_FORMAT, name, host_argument_word(kind), i);
        bool has_name = !text.failed;
        int32_t index = names_find(&engine->stream_names, span_of(buffer_text(&text)));
        buffer_free(&text);
        if (index < 0 || engine->manifest->streams.items[index].kind != kind)
            return has_name || fail_memory(error);
        const struct stream *stream = &engine->manifest->streams.items[index];
        struct argument *argument = ARRAY_PUSH(function->arguments);
        if (argument)
            *argument =
                (struct argument){function, stream, calloc(stream_bytes(stream) + 1, 1), false};
        if (!argument || !argument->data)
            return fail_memory(error);
    }
}

static bool prepare(const ipusim_engine *engine, const char *name, struct host_function *function,
                    struct error *error) {
    if (!find_arguments(engine, name, STREAM_TO_HOST, function, error))
        return false;
    function->input_count = function->arguments.count;
    if (!function->input_count)
        return fail_as(error, "stream_connection_error", "no program calls a host function '%s'",
                       name);
    function->arguments.items[function->input_count - 1].is_last_input = true;
    if (!find_arguments(engine, name, STREAM_TO_DEVICE, function, error))
        return false;
    function->buffers = calloc(function->arguments.count + 1, sizeof *function->buffers);
    return function->buffers || fail_memory(error);
}

static void attach(ipusim_engine *engine, struct host_function *function) {
    for (size_t i = 0; i < function->arguments.count; i++) {
        struct argument *argument = &function->arguments.items[i];
        function->buffers[i] = argument->data;
        engine->connections[argument->stream->id] =
            (struct attachment){.name = argument->stream->name,
                                .bytes = stream_bytes(argument->stream),
                                .is_input = i >= function->input_count,
                                .callback = move_argument,
                                .user = argument};
    }
    /* It takes the place of an earlier one of its name. */
    struct host_function **link = &engine->host_functions;
    while (*link && (*link)->arguments.items->stream != function->arguments.items->stream)
        link = &(*link)->next;
    if (*link) {
        function->next = (*link)->next;
        (*link)->next = NULL;
        host_functions_free(*link);
    }
    *link = function;
}

bool engine_connect_host_function(ipusim_engine *engine, const char *name,
                                  ipusim_host_function callback, void *user, struct error *error) {
    if (!callback)
        return fail_argument(error, "the callback is null");
    if (!require_pointer(name, "the function's name", error) ||
        !engine_lock_undebugged(engine, error))
        return false;
    struct host_function *function = malloc(sizeof *function);
    if (function)
        *function = (struct host_function){.callback = callback, .user = user};
    bool ok = function ? prepare(engine, name, function, error) : fail_memory(error);
    if (ok && function)
        attach(engine, function);
    else
        host_functions_free(function);
    engine_unlock(engine);
    return ok;
}
