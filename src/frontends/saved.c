/* Runs a compiled graph from its file. */
#include <stdlib.h>
#include <string.h>

#include "src/executable/saved.h"
#include "src/frontends/front_end.h"

static bool recognises(const struct load_request *request) {
    return manifest_recognises(request->contents.data, request->contents.size);
}

/* Timing may change, but not what the layout and the rows were made for. */
static bool retarget(const struct load_request *request, struct sim_target *compiled,
                     struct error *error) {
    static const enum sim_parameter_id fixed[] = {SIM_PARAMETER_tiles,
                                                  SIM_PARAMETER_memory_bytes,
                                                  SIM_PARAMETER_exchange_latency,
                                                  SIM_PARAMETER_pod_x,
                                                  SIM_PARAMETER_pod_y,
                                                  SIM_PARAMETER_pod_z,
                                                  SIM_PARAMETER_workers,
                                                  SIM_PARAMETER_exchange_bytes_per_cycle};
    struct sim_target wanted;
    if (!load_request_target(request, compiled, &wanted, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (wanted.values[fixed[i]] != compiled->values[fixed[i]])
            return fail_input(error,
                              "%s: the executable was compiled for %s = %llu, which cannot change",
                              request->path, sim_parameters[fixed[i]].name,
                              (unsigned long long)compiled->values[fixed[i]]);
    *compiled = wanted;
    return true;
}

static bool choose_program(const struct load_request *request, struct manifest *manifest,
                           struct error *error) {
    static const char key[] = "PROGRAM=";
    for (const char *const *define = request->options->defines; define && *define; define++) {
        bool has_key = strncmp(*define, key, strlen(key)) == 0 && (*define)[strlen(key)];
        char *end = NULL;
        unsigned long long program = has_key ? strtoull(*define + strlen(key), &end, 10) : 0;
        if (!has_key || *end || program >= manifest->programs)
            return fail_input(error, "%s: '%s' is not PROGRAM=N with N from 0 to %u", request->path,
                              *define, manifest->programs - 1);
        manifest->default_programs.count = 0;
        if (!manifest_add_default_program(manifest, (uint32_t)program))
            return fail_memory(error);
    }
    return true;
}

static bool load(struct load_request *request, ipusim_executable **executable,
                 struct error *error) {
    return manifest_load(request->path, request->contents.data, request->contents.size, executable,
                         error) &&
           retarget(request, &(*executable)->target, error) &&
           choose_program(request, &(*executable)->manifest, error);
}

const struct front_end saved_front_end = {.name = "a saved executable (.ipuexe)",
                                          .recognises = recognises,
                                          .load = load,
                                          .max_bytes = PROGRAM_MAX_BYTES};
