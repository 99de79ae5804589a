/* A debugger's life, and the user's changes to the machine. */
#include "src/debug/debugger.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void destroy_debugger(struct handle *handle) {
    ipusim_debugger *debugger = (ipusim_debugger *)handle;
    points_free(debugger);
    program_info_destroy(debugger->info);
    for (size_t index = 0; index < debugger->edits.count; index++) {
        free(debugger->edits.items[index].name);
        buffer_free(&debugger->edits.items[index].bytes);
    }
    free(debugger->tiles);
    free(debugger->edits.items);
    simulation_watch_barriers(debugger->debuggee.simulation, NULL, NULL);
    debugger->debuggee.detach(debugger->debuggee.owner);
}

const struct handle_type debugger_type = {"debugger", destroy_debugger};

static void count_barrier(void *user, unsigned ipu) {
    ipusim_debugger *debugger = user;
    if (ipu != debugger->tiles[0].tile / debugger->executable->target.tiles)
        return;
    debugger->barriers++;
    uint64_t release = sim_chip_cycle(machine_chip(debugger_machine(debugger), ipu));
    if (debugger->awaits_barrier && !debugger->barrier.is_set)
        debugger->barrier =
            (struct hit){.is_set = true, .cycle = release + debugger_is_pod(debugger)};
}

bool debugger_create(const struct debuggee *debuggee, ipusim_debugger **created,
                     struct error *error) {
    const ipusim_executable *executable = simulation_executable(debuggee->simulation);
    struct debugged_tile *tiles = calloc(executable->tiles.count, sizeof *tiles);
    struct program_info *info = tiles ? program_info_create(executable) : NULL;
    ipusim_debugger *debugger = info ? handle_create(&debugger_type, sizeof *debugger) : NULL;
    if (!debugger) {
        program_info_destroy(info);
        free(tiles);
        return fail_memory(error);
    }
    debugger->debuggee = *debuggee;
    debugger->executable = executable;
    debugger->passed_breakpoints = UINT64_MAX;
    debugger->tiles = tiles;
    debugger->info = info;
    for (size_t index = 0; index < debugger->executable->tiles.count; index++) {
        debugger->tiles[index].debugger = debugger;
        debugger->tiles[index].tile = debugger->executable->tiles.items[index].tile;
    }
    debugger->stop = (struct hit){.tile = debugger->tiles[0].tile, .context = SIM_SUPERVISOR};
    simulation_watch_barriers(debuggee->simulation, count_barrier, debugger);
    *created = debugger;
    return true;
}

bool debugger_focus(const ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                    struct focus *focus, struct error *error) {
    if (!handle_check(debugger, &debugger_type, error))
        return false;
    *focus = (struct focus){executable_tile(debugger->executable, tile), NULL, context};
    if (!focus->program)
        return fail_argument(error, "tile %u has no program", tile);
    focus->tile = machine_tile(debugger_machine(debugger), tile);
    return context == SIM_SUPERVISOR || context < debugger->executable->target.workers ||
           fail_argument(error,
                         "there is no context %u: the tile has workers 0 to %u, and context 6 is "
                         "the supervisor",
                         context_published(context),
                         (unsigned)debugger->executable->target.workers - 1);
}

const uint8_t *debugger_peek(struct focus focus, uint32_t address, uint64_t bytes,
                             struct error *error) {
    const uint8_t *memory = sim_tile_peek(focus.tile, address, bytes);
    if (!memory)
        fail_argument(error, "%" PRIu64 " bytes at 0x%x are not all in memory, 0x%x to 0x%" PRIx64,
                      bytes, address, SIM_MEMORY_BASE,
                      SIM_MEMORY_BASE + focus.tile->target->memory_bytes - 1);
    return memory;
}

bool debugger_make_edit(const ipusim_debugger *debugger, const struct edit *edit,
                        struct error *error) {
    struct focus focus;
    if (!debugger_focus(debugger, edit->tile, edit->context, &focus, error))
        return false;
    if (edit->name) {
        uint64_t value;
        memcpy(&value, edit->bytes.data, sizeof value);
        return register_write(focus, edit->name, value, error);
    }
    if (!debugger_peek(focus, edit->address, edit->bytes.size, error))
        return false;
    memcpy(sim_tile_bytes(focus.tile, edit->address, edit->bytes.size), edit->bytes.data,
           edit->bytes.size);
    return true;
}

static bool record_edit(ipusim_debugger *debugger, struct edit edit, const char *name,
                        const void *data, size_t size, struct error *error) {
    edit.cycle = debugger_cycle(debugger);
    edit.name = name ? strdup(name) : NULL;
    buffer_append(&edit.bytes, data, size);
    bool has_room = (edit.name || !name) && edit.bytes.data && !edit.bytes.failed &&
                    ARRAY_RESERVE(debugger->edits, debugger->edits.count + 1);
    if ((has_room || fail_memory(error)) && debugger_make_edit(debugger, &edit, error)) {
        debugger->edits.items[debugger->edits.count++] = edit;
        debugger->edits_made = debugger->edits.count;
        return true;
    }
    free(edit.name);
    buffer_free(&edit.bytes);
    return false;
}

static bool check_pointer(const void *pointer, struct error *error) {
    return pointer || fail_argument(error, "a name or a pointer is null");
}

bool debugger_read_register(const ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                            const char *name, uint64_t *value, struct error *error) {
    struct focus focus;
    unsigned bytes;
    if (debugger_focus(debugger, tile, context, &focus, error) && check_pointer(name, error) &&
        check_pointer(value, error))
        register_read(focus, name, value, &bytes, error);
    return error->status == IPUSIM_OK;
}

bool debugger_write_register(ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                             const char *name, uint64_t value, struct error *error) {
    if (handle_check(debugger, &debugger_type, error) && check_pointer(name, error))
        record_edit(debugger, (struct edit){.tile = tile, .context = context}, name, &value,
                    sizeof value, error);
    return error->status == IPUSIM_OK;
}

bool debugger_read_memory(const ipusim_debugger *debugger, uint32_t tile, uint32_t address,
                          void *data, uint32_t bytes, struct error *error) {
    struct focus focus;
    const uint8_t *memory = NULL;
    if (debugger_focus(debugger, tile, SIM_SUPERVISOR, &focus, error) && check_pointer(data, error))
        memory = debugger_peek(focus, address, bytes, error);
    if (memory)
        memcpy(data, memory, bytes);
    return error->status == IPUSIM_OK;
}

bool debugger_write_memory(ipusim_debugger *debugger, uint32_t tile, uint32_t address,
                           const void *data, uint32_t bytes, struct error *error) {
    if (handle_check(debugger, &debugger_type, error) && check_pointer(data, error))
        record_edit(debugger, (struct edit){.tile = tile, .address = address}, NULL, data, bytes,
                    error);
    return error->status == IPUSIM_OK;
}

bool debugger_resolve(const ipusim_debugger *debugger, uint32_t tile, uint32_t context,
                      const char *location, uint32_t *address, struct error *error) {
    struct focus focus;
    struct scope scope;
    struct place place;
    if (debugger_focus(debugger, tile, context, &focus, error) && check_pointer(location, error) &&
        check_pointer(address, error) && debugger_scope(debugger, focus, 0, &scope, error) &&
        location_of_data(&scope, location, false, &place))
        *address = place.address;
    return error->status == IPUSIM_OK;
}
