/* Front ends turn a file into an executable. To add one, declare it here and list it in
 * src/api/front_ends.c. */
#pragma once

#include "src/executable/executable.h"

#define PROGRAM_MAX_BYTES ((size_t)1 << 32)

struct input_file {
    char *name;
    const char *path;
    /* Set by a front end that has dealt with the file. The rest are read as .npy files afterwards
     * and bound to the inputs of their names. */
    bool taken;
};

struct load_request {
    const char *path;
    struct buffer contents;             /* the whole file */
    const ipusim_load_options *options; /* never null */
    ARRAY(struct input_file) inputs;
    struct name_table input_names;
};

/* The target that the caller asked for, or else `preferred` (null for gc200); then the settings. */
bool load_request_target(const struct load_request *request, const struct sim_target *preferred,
                         struct sim_target *target, struct error *error);
/* Null if the caller gave no file for this input. */
struct input_file *load_request_input(const struct load_request *request, const char *name);

struct front_end {
    const char *name; /* such as "a job (.json)" */
    bool (*recognises)(const struct load_request *request);
    /* Gives a finished executable. The caller releases it, also after a failure. */
    bool (*load)(struct load_request *request, ipusim_executable **executable, struct error *error);
    bool takes_half;
    size_t max_bytes; /* 0 for as many as an object may have */
};

extern const struct front_end job_front_end, assembly_front_end, elf_front_end, poplar_front_end;
extern const struct front_end saved_front_end, onnx_front_end;

/* The first of a null-terminated list that recognises the file, or null. */
const struct front_end *front_end_choose(const struct front_end *const *front_ends,
                                         const struct load_request *request);

/* Loads a file that is in memory with that front end, and binds its inputs. `options` may be null.
 */
bool front_end_load(const struct front_end *const *front_ends, const char *path,
                    const struct buffer *contents, const ipusim_load_options *options,
                    ipusim_executable **executable, struct error *error);
