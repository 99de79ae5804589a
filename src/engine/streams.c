/* An engine's FIFOs, remote buffers and printer. */
#include <inttypes.h>

#include "src/engine/engine.h"
#include "src/support/float_state.h"
#include "src/support/suggest.h"

enum { RETRY_MS = 1 };

static const struct stream *find_stream(const ipusim_engine *engine, const char *name,
                                        bool is_remote, struct error *error) {
    if (!require_pointer(name, "the stream's name", error))
        return NULL;
    const struct stream *streams = engine->manifest->streams.items;
    int32_t index = names_find(&engine->stream_names, span_of(name));
    if (index >= 0 && (streams[index].kind == STREAM_REMOTE) == is_remote)
        return &streams[index];
    struct suggestion suggestion = {.word = name};
    for (size_t i = 0; i < engine->manifest->streams.count; i++)
        if ((streams[i].kind == STREAM_REMOTE) == is_remote)
            suggestion_offer(&suggestion, streams[i].name);
    fail_as(error, "stream_connection_error", "the engine has no %s '%s'%s",
            is_remote ? "remote buffer" : "FIFO", name, suggestion_hint(&suggestion));
    return NULL;
}

/* Whether the host, or else the device, may use its next slot. */
static bool has_slot(const struct attachment *ring, const struct stream *stream, bool for_host) {
    uint64_t own = for_host ? ring->host_copies : ring->device_copies;
    uint64_t other = for_host ? ring->device_copies : ring->host_copies;
    bool fills = for_host == (stream->kind == STREAM_TO_DEVICE);
    return fills ? own - other < ring->slots : own < other;
}

/* With the lock. Waits for a change, until `retry` at most; false if the run must end. */
static bool stall(ipusim_engine *engine, const struct stream *stream, uint64_t deadline,
                  uint64_t retry, struct error *error) {
    if (simulation_is_cancelled(engine->simulation))
        return fail(error, IPUSIM_CANCELLED, "the run was cancelled");
    if (wait_until(&engine->changed, &engine->lock, min_u64(deadline, retry)) || retry < deadline)
        return true;
    error_set(error, IPUSIM_TIMED_OUT, "the device waited %u ms for the host on the stream '%s'",
              engine->options.host_timeout_ms, stream->name);
    return fail_with_code(IPUSIM_FAULT_HOST_SYNC_TIMEOUT, error);
}

static bool transfer_with_ring(ipusim_engine *engine, const struct stream *stream, void *data,
                               uint64_t deadline, struct error *error) {
    struct attachment *ring = &engine->attachments[stream->id];
    size_t bytes = stream_bytes(stream);
    bool ok = true;
    uv_mutex_lock(&engine->lock);
    while (ok && ring->is_flowing && !has_slot(ring, stream, false))
        ok = stall(engine, stream, deadline, UINT64_MAX, error);
    if (ok) {
        uint8_t *slot = ring->ring + ring->device_copies++ % ring->slots * bytes;
        memcpy(stream->kind == STREAM_TO_DEVICE ? data : slot,
               stream->kind == STREAM_TO_DEVICE ? slot : data, bytes);
        uv_cond_broadcast(&engine->changed);
    }
    engine_unlock(engine);
    return ok;
}

static bool transfer_with_callback(ipusim_engine *engine, const struct stream *stream, void *data,
                                   uint64_t deadline, struct error *error) {
    const struct attachment *attachment = &engine->attachments[stream->id];
    for (bool ok = true; ok;) {
        bool was_inside = float_state_leave();
        int32_t answer = attachment->callback(attachment->user, data, stream_bytes(stream));
        float_state_return(was_inside);
        if (answer == IPUSIM_STREAM_DONE)
            return true;
        if (answer != IPUSIM_STREAM_NOT_READY)
            return fail_as(error, "stream_callback_error", "the callback of the stream '%s' failed",
                           stream->name);
        uv_mutex_lock(&engine->lock);
        ok = stall(engine, stream, deadline, deadline_after(RETRY_MS), error);
        engine_unlock(engine);
    }
    return false;
}

static bool transfer(void *user, struct simulation *simulation, const struct stream *stream,
                     void *data, struct error *error) {
    (void)simulation;
    ipusim_engine *engine = user;
    const struct attachment *attachment = &engine->attachments[stream->id];
    uint64_t deadline = deadline_after(engine->options.host_timeout_ms);
    if (attachment->callback)
        return transfer_with_callback(engine, stream, data, deadline, error);
    if (attachment->ring)
        return transfer_with_ring(engine, stream, data, deadline, error);
    return !stream->elements || fail_as(error, "stream_connection_error",
                                        "the stream '%s' is not connected", stream->name);
}

static void print(void *user, struct simulation *simulation, const char *text) {
    (void)simulation;
    const ipusim_engine *engine = user;
    bool was_inside = float_state_leave();
    if (engine->printer)
        engine->printer(engine->printer_user, text);
    float_state_return(was_inside);
}

struct host_ends engine_ends(ipusim_engine *engine) {
    return (struct host_ends){engine, transfer, print, NULL};
}

static bool connect_ring(ipusim_engine *engine, const struct stream *stream, void *ring,
                         uint64_t bytes, ipusim_ring_mode mode, struct error *error) {
    uint64_t slot = stream_bytes(stream);
    if (mode != IPUSIM_RING_FREE && mode != IPUSIM_RING_FLOWING)
        return fail_argument(error, "%d is not a mode of ring", mode);
    if (slot && (!bytes || bytes % slot))
        return fail_as(error, "stream_connection_error",
                       "a ring for '%s' must be a multiple of %" PRIu64 " bytes, not %" PRIu64,
                       stream->name, slot, bytes);
    if (slot && !require_pointer(ring, "the ring", error))
        return false;
    engine->attachments[stream->id] = (struct attachment){
        .ring = ring, .slots = slot ? bytes / slot : 1, .is_flowing = mode == IPUSIM_RING_FLOWING};
    return true;
}

ipusim_status ipusim_engine_connect_ring(ipusim_engine *engine, const char *name, void *ring,
                                         uint64_t bytes, ipusim_ring_mode mode,
                                         ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        const struct stream *stream = find_stream(engine, name, false, &failure);
        if (stream)
            connect_ring(engine, stream, ring, bytes, mode, &failure);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_connect_callback(ipusim_engine *engine, const char *name,
                                             ipusim_stream_callback callback, void *user,
                                             ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        const struct stream *stream = find_stream(engine, name, false, &failure);
        if (stream && (callback || fail_argument(&failure, "the callback is null")))
            engine->attachments[stream->id] =
                (struct attachment){.callback = callback, .user = user};
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

/* With the lock. Null unless the host has a slot of the ring in time. */
static struct attachment *await_slot(ipusim_engine *engine, const char *name, uint32_t timeout_ms,
                                     struct error *error) {
    const struct stream *stream = find_stream(engine, name, false, error);
    uint64_t deadline = deadline_after(timeout_ms);
    while (stream && !error->status) {
        struct attachment *ring = &engine->attachments[stream->id];
        if (!ring->is_flowing) {
            fail_as(error, "stream_connection_error", "'%s' is not connected to a flowing ring",
                    name);
        } else if (has_slot(ring, stream, true)) {
            return ring;
        } else if (engine->state == ENGINE_STOPPED) {
            engine_check_loaded(engine, false, error);
        } else if (!wait_until(&engine->changed, &engine->lock, deadline)) {
            error_set(error, IPUSIM_TIMED_OUT, "the ring of '%s' has no slot for the host", name);
            error->class_name = "wait_timeout";
        }
    }
    return NULL;
}

ipusim_status ipusim_engine_ring_wait(ipusim_engine *engine, const char *name, uint32_t timeout_ms,
                                      uint64_t *slot, ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock(engine, &failure)) {
        const struct attachment *ring = await_slot(engine, name, timeout_ms, &failure);
        if (ring && slot)
            *slot = ring->host_copies % ring->slots;
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_ring_advance(ipusim_engine *engine, const char *name,
                                         ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock(engine, &failure)) {
        struct attachment *ring = await_slot(engine, name, 0, &failure);
        if (ring)
            ring->host_copies++;
        uv_cond_broadcast(&engine->changed);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_set_printer(ipusim_engine *engine, ipusim_printer printer, void *user,
                                        ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        engine->printer = printer;
        engine->printer_user = user;
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

static void *find_remote(ipusim_engine *engine, const char *name, uint64_t repeat, const void *data,
                         uint64_t bytes, bool for_reading, struct error *error) {
    const struct stream *stream = find_stream(engine, name, true, error);
    if (!stream || !require_pointer(data, "the data", error) ||
        !engine_check_loaded(engine, for_reading, error))
        return NULL;
    if (bytes == stream_bytes(stream))
        return host_remote(engine->host, stream, repeat, IPUSIM_INVALID_ARGUMENT, error);
    fail_as(error, "size_mismatch", "a repeat of '%s' has %" PRIu64 " bytes, not %" PRIu64, name,
            stream_bytes(stream), bytes);
    return NULL;
}

ipusim_status ipusim_engine_write_remote(ipusim_engine *engine, const char *name, uint64_t repeat,
                                         const void *data, uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        void *remote = find_remote(engine, name, repeat, data, bytes, false, &failure);
        if (remote)
            memcpy(remote, data, bytes);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}

ipusim_status ipusim_engine_read_remote(ipusim_engine *engine, const char *name, uint64_t repeat,
                                        void *data, uint64_t bytes, ipusim_error **error) {
    struct error failure = {0};
    if (engine_lock_idle(engine, &failure)) {
        const void *remote = find_remote(engine, name, repeat, data, bytes, true, &failure);
        if (remote)
            memcpy(data, remote, bytes);
        engine_unlock(engine);
    }
    return error_publish(&failure, error);
}
