/* An engine's state, shared by the files that implement include/ipusim/engine.h. The lock guards
 * all that can change, except what a run in progress owns: the simulation, the host and the faults.
 */
#pragma once

#include <uv.h>

#include "ipusim/engine.h"
#include "src/engine/device.h"
#include "src/runtime/host.h"

/* What a FIFO is connected to: a callback, a ring, or neither. */
struct attachment {
    ipusim_stream_callback callback;
    void *user;
    uint8_t *ring;
    uint64_t slots;
    bool is_flowing;
    uint64_t host_copies, device_copies; /* that each side has finished with */
};

struct planted_fault {
    ipusim_fault_code code;
    uint32_t tile;
    char *step; /* or null */
    uint64_t cycle;
};

enum engine_state { ENGINE_UNLOADED, ENGINE_READY, ENGINE_RUNNING, ENGINE_STOPPED };

struct ipusim_engine {
    struct handle handle;
    ipusim_executable *executable;
    const struct manifest *manifest;
    bool is_from_cache, has_lock;
    uv_mutex_t lock;
    uv_cond_t changed; /* a ring has moved, or a run was cancelled or has ended */

    enum engine_state state;
    ipusim_device *device;
    uint64_t ticket;
    ipusim_engine_options options;
    struct simulation *simulation;
    struct checker *checker; /* may be null */
    bool is_recording;       /* the simulation can be traced */
    struct host *host;

    struct attachment *attachments; /* by stream */
    struct name_table stream_names;
    ipusim_printer printer;
    void *printer_user;
    char *trace_path, *trace_level, *trace_tiles, *trace_cycles;
    ARRAY(struct planted_fault) faults;

    uint64_t runs; /* begun so far */
    /* Read without the lock, which a run may have held when its process forked. */
    atomic_uint unfinished_runs;
    _Atomic uv_pid_t running_process;
    struct simulation_summary summary;
    struct buffer summary_json;
};

/* Takes over the caller's reference to the executable, also on failure. */
bool engine_create(ipusim_executable *executable, ipusim_engine **engine, struct error *error);
/* Checks the handle and takes the lock, unless it fails. The second also fails during a run. */
bool engine_lock(const ipusim_engine *engine, struct error *error);
bool engine_lock_idle(const ipusim_engine *engine, struct error *error);
void engine_unlock(const ipusim_engine *engine);
bool fail_forked(struct error *error);
/* With the lock. A stopped engine's memory may still be read. */
bool engine_check_loaded(const ipusim_engine *engine, bool for_reading, struct error *error);

/* A run is begun on the caller's thread, which learns its number, and finished on any. */
bool engine_begin_run(ipusim_engine *engine, uint32_t program, uint64_t *run, struct error *error);
bool engine_finish_run(ipusim_engine *engine, struct error *error);
void engine_cancel_run(ipusim_engine *engine, uint64_t run);

/* streams.c */
struct host_ends engine_ends(ipusim_engine *engine);

/* faults.c: runs the simulation, fires planted faults, and gives failures their code and action. */
bool run_with_faults(ipusim_engine *engine, struct error *error);
bool fail_with_code(ipusim_fault_code code, struct error *error);
void engine_clear_faults(ipusim_engine *engine);

/* Waits on a condition until a time from deadline_after; false once that has passed. */
static inline uint64_t deadline_after(uint32_t milliseconds) {
    return milliseconds == IPUSIM_WAIT_FOREVER ? UINT64_MAX
                                               : uv_hrtime() + (uint64_t)milliseconds * 1000000;
}

static inline bool wait_until(uv_cond_t *condition, uv_mutex_t *lock, uint64_t deadline) {
    uint64_t now = uv_hrtime();
    if (deadline == UINT64_MAX)
        uv_cond_wait(condition, lock);
    else if (now < deadline)
        (void)uv_cond_timedwait(condition, lock, deadline - now);
    return now < deadline;
}
