/* Asynchronous runs. Each has a thread of its own: a run may wait on a stream for as long as the
 * host likes, which would starve a shared pool. */
#include <pthread.h>
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/support/float_state.h"

struct ipusim_task {
    struct handle handle;
    uv_mutex_t lock;
    uv_cond_t changed;
    bool has_lock;
    ipusim_engine *engine; /* while the run lasts; this lock comes before the engine's */
    uint64_t run;          /* 0 if it could not begin */
    uv_thread_t thread;
    uv_pid_t process; /* that has the thread */
    ipusim_completion completion;
    void *user;
    struct error result;
    atomic_bool is_done;
};

static void destroy_task(struct handle *handle) {
    ipusim_task *task = (ipusim_task *)handle;
    if (task->has_lock) {
        uv_cond_destroy(&task->changed);
        uv_mutex_destroy(&task->lock);
    }
    error_clear(&task->result);
}

static const struct handle_type task_type = {"task", destroy_task};

/* A forked child lacks the thread, which may even have held the lock. */
static bool is_inherited(const ipusim_task *task) { return task->process != uv_os_getpid(); }

static bool check_task(const ipusim_task *task, struct error *error) {
    if (!handle_check(task, &task_type, error))
        return false;
    return !is_inherited(task) || task->is_done || fail_forked(error);
}

static bool copy_result(const struct error *result, struct error *error) {
    struct error copy = *result;
    copy.message = result->message ? strdup(result->message) : NULL;
    copy.dump = result->dump ? strdup(result->dump) : NULL;
    error_move(error, &copy);
    return result->status == IPUSIM_OK;
}

static void run_task(void *argument) {
    ipusim_task *task = argument;
    float_state_enter();
    uv_mutex_lock(&task->lock);
    ipusim_engine *engine = task->engine;
    uv_mutex_unlock(&task->lock);
    if (engine)
        engine_finish_run(engine, &task->result);
    uv_mutex_lock(&task->lock);
    task->engine = NULL;
    uv_mutex_unlock(&task->lock);
    if (engine && task->completion) {
        ipusim_error *error = NULL;
        struct error result = {0};
        copy_result(&task->result, &result);
        ipusim_status status = error_publish(&result, &error);
        bool was_inside = float_state_leave();
        task->completion(task->user, status, error);
        float_state_return(was_inside);
        handle_release(error);
    }
    handle_release(engine);
    uv_mutex_lock(&task->lock);
    task->is_done = true;
    uv_cond_broadcast(&task->changed);
    uv_mutex_unlock(&task->lock);
    handle_release(task);
}

/* The thread exists before the run begins, so that a run never lacks one to finish it. */
static bool start(ipusim_task *task, ipusim_engine *engine, uint32_t program, ipusim_task **out,
                  struct error *error) {
    uv_mutex_lock(&task->lock);
    task->process = uv_os_getpid();
    /* The thread inherits the host's floating-point state, for the callbacks. */
    bool was_inside = float_state_leave();
    bool has_thread = uv_thread_create(&task->thread, run_task, handle_retain(task)) == 0;
    float_state_return(was_inside);
    if (has_thread)
        pthread_detach(task->thread);
    else
        handle_release(task);
    bool ok = has_thread ? engine_begin_run(engine, program, &task->run, error)
                         : fail(error, IPUSIM_NO_MEMORY, "the host cannot start another thread");
    if (ok)
        task->engine = handle_retain(engine);
    if (ok && out)
        *out = handle_retain(task);
    uv_mutex_unlock(&task->lock);
    return ok;
}

bool engine_run_async(ipusim_engine *engine, uint32_t program, ipusim_completion completion,
                      void *user, ipusim_task **out, struct error *error) {
    ipusim_task *task = handle_create(&task_type, sizeof *task);
    if (out)
        *out = NULL;
    if (task && uv_mutex_init(&task->lock) == 0 && uv_cond_init(&task->changed) == 0) {
        task->has_lock = true;
        task->completion = completion;
        task->user = user;
        start(task, engine, program, out, error);
    } else {
        fail_memory(error);
    }
    handle_release(task);
    return error->status == IPUSIM_OK;
}

bool task_wait(ipusim_task *task, uint32_t timeout_ms, struct error *error) {
    if (!check_task(task, error))
        return false;
    if (is_inherited(task))
        return copy_result(&task->result, error);
    uint64_t deadline = deadline_after(timeout_ms);
    uv_thread_t self = uv_thread_self();
    uv_mutex_lock(&task->lock);
    /* The completion itself may ask. */
    bool is_over = task->is_done || (!task->engine && uv_thread_equal(&self, &task->thread));
    while (!is_over && wait_until(&task->changed, &task->lock, deadline))
        is_over = task->is_done;
    uv_mutex_unlock(&task->lock);
    if (is_over)
        return copy_result(&task->result, error);
    error_set(error, IPUSIM_TIMED_OUT, "the run has not ended after %u ms", timeout_ms);
    error->class_name = "wait_timeout";
    return error->status == IPUSIM_OK;
}

bool task_cancel(ipusim_task *task, struct error *error) {
    if (check_task(task, error) && !is_inherited(task)) {
        uv_mutex_lock(&task->lock);
        if (task->engine)
            engine_cancel_run(task->engine, task->run);
        uv_mutex_unlock(&task->lock);
    }
    return error->status == IPUSIM_OK;
}
