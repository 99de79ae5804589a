/* The manifest as an executable's extension, with the host that runs a graph from files. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/runtime/host.h"

static void destroy_manifest(void *data) {
    struct manifest *manifest = data;
    for (size_t i = 0; i < manifest->actions.count; i++)
        free(manifest->actions.items[i].spans.items);
    free(manifest->actions.items);
    free(manifest->streams.items);
    free(manifest->tile_bytes.items);
    free(manifest);
}

/* An input's file is a ring of copies; an output's gains each copy. `user` is the position in each.
 */
static bool transfer_with_file(void *user, struct simulation *simulation,
                               const struct stream *stream, void *data, struct error *error) {
    const struct host_tensor *tensor = executable_tensor(
        simulation_executable(simulation), stream->name, stream->kind == STREAM_TO_HOST, error);
    if (!tensor)
        return false;
    struct buffer *contents = simulation_stream(simulation, tensor);
    uint64_t bytes = stream_bytes(stream), *position = (uint64_t *)user + stream->id;
    if (stream->kind == STREAM_TO_HOST) {
        buffer_append(contents, data, bytes);
        return !contents->failed || fail_memory(error);
    }
    if (contents->size < bytes)
        return fail_input(error, "the stream '%s' has no data: give it with --in %s=FILE.npy",
                          stream->name, stream->name);
    if (*position + bytes > contents->size)
        *position = 0;
    memcpy(data, buffer_text(contents) + *position, bytes);
    *position += bytes;
    return true;
}

static void print(void *user, struct simulation *simulation, const char *text) {
    (void)user;
    simulation_print(simulation, text);
}

static bool attach_files(const void *data, struct simulation *simulation, struct error *error) {
    const struct manifest *manifest = data;
    struct host_ends ends = {calloc(manifest->streams.count + 1, sizeof(uint64_t)),
                             transfer_with_file, print, free};
    struct host *host = ends.user ? host_create(simulation_executable(simulation), &ends) : NULL;
    if (!host) {
        free(ends.user);
        return fail_memory(error);
    }
    host_attach(host, simulation, true);
    host_select_program(host, simulation, manifest->start_program);
    return true;
}

struct manifest *manifest_create(ipusim_executable *executable) {
    struct manifest *manifest = calloc(1, sizeof *manifest);
    if (manifest)
        executable->extension = (struct executable_extension){
            .data = manifest, .destroy = destroy_manifest, .attach = attach_files};
    return manifest;
}

const struct manifest *manifest_of(const ipusim_executable *executable) {
    return executable->extension.destroy == destroy_manifest ? executable->extension.data : NULL;
}

uint64_t action_elements(const struct action *action) {
    uint64_t elements = 0;
    for (size_t i = 0; i < action->spans.count; i++)
        elements += action->spans.items[i].count;
    return elements;
}
