#include "src/toolchain/process.h"

#include <signal.h>
#include <sys/resource.h>
#include <uv.h>

struct child {
    struct process *process;
    uv_process_t handle;
    uv_pipe_t output, messages;
    uv_timer_t timer;
    char chunk[16384];
};

static void close_handle(void *handle) {
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

/* The child leads a process group, so that what it started stops too. */
static void stop(struct child *child) {
    child->process->over_limit = true;
    if (!uv_is_closing((uv_handle_t *)&child->handle))
        (void)uv_kill(-child->handle.pid, SIGKILL);
    close_handle(&child->output);
    close_handle(&child->messages);
}

static void on_timeout(uv_timer_t *timer) { stop(timer->loop->data); }

static void on_child_exit(uv_process_t *handle, int64_t status, int signal) {
    struct child *child = handle->loop->data;
    child->process->succeeded = status == 0 && signal == 0;
    child->process->over_limit |= signal == SIGKILL;
    close_handle(handle);
}

static void on_allocate(uv_handle_t *handle, size_t wanted, uv_buf_t *space) {
    (void)wanted;
    struct child *child = handle->loop->data;
    *space = uv_buf_init(child->chunk, sizeof child->chunk);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *space) {
    struct child *child = stream->loop->data;
    struct buffer *text = stream == (uv_stream_t *)&child->output ? &child->process->output
                                                                  : &child->process->messages;
    if (size < 0)
        close_handle(stream);
    else if (text->size + (size_t)size > child->process->output_limit)
        stop(child);
    else
        buffer_append(text, space->base, (size_t)size);
}

int process_run(char **arguments, struct process *process) {
    struct child child = {.process = process};
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status)
        return status;
    loop.data = &child;
    uv_pipe_init(&loop, &child.output, 0);
    uv_pipe_init(&loop, &child.messages, 0);
    uv_timer_init(&loop, &child.timer);
    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&child.output},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE,
         .data.stream = (uv_stream_t *)&child.messages}};
    uv_process_options_t options = {.exit_cb = on_child_exit,
                                    .file = arguments[0],
                                    .args = arguments,
                                    .flags = UV_PROCESS_DETACHED,
                                    .stdio_count = 3,
                                    .stdio = streams};
    status = uv_spawn(&loop, &child.handle, &options);
    if (status == 0) {
        /* The preprocessor would read a device such as /dev/zero until the host had no memory. */
        struct rlimit memory = {PROCESS_MAX_BYTES, PROCESS_MAX_BYTES};
        (void)prlimit(child.handle.pid, RLIMIT_DATA, &memory, NULL);
        struct rlimit seconds = {process->cpu_seconds, process->cpu_seconds};
        (void)prlimit(child.handle.pid, RLIMIT_CPU, &seconds, NULL);
        uv_read_start((uv_stream_t *)&child.output, on_allocate, on_read);
        uv_read_start((uv_stream_t *)&child.messages, on_allocate, on_read);
        uv_timer_start(&child.timer, on_timeout, process->time_limit_ms, 0);
        uv_unref((uv_handle_t *)&child.timer);
        uv_run(&loop, UV_RUN_DEFAULT);
    }
    close_handle(&child.handle);
    close_handle(&child.output);
    close_handle(&child.messages);
    close_handle(&child.timer);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return status;
}
