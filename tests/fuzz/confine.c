/* Keeps fuzzed input from starting the preprocessor, from reading outside the working folder, and
 * from writing over the files there. The linker's --wrap sends the library's calls here. */
#include <errno.h>
#include <string.h>

#include "src/support/file.h"
#include "src/toolchain/preprocess.h"
#include "tests/fuzz/targets.h"

static bool is_confined;

FILE *__real_fopen64(const char *path, const char *mode);
int __real_open64(const char *path, int flags, ...);
bool __real_output_open_for(struct output *output, const char *path, enum file_use use,
                            struct error *error);

static bool is_inside(const char *path) { return path[0] != '/' && !strstr(path, ".."); }

FILE *__wrap_fopen64(const char *path, const char *mode) {
    if (!is_confined || is_inside(path))
        return __real_fopen64(path, mode);
    errno = EACCES;
    return NULL;
}

int __wrap_open64(const char *path, int flags, unsigned mode) {
    if (!is_confined || is_inside(path))
        return __real_open64(path, flags, mode);
    errno = EACCES;
    return -1;
}

bool __wrap_output_open_for(struct output *output, const char *path, enum file_use use,
                            struct error *error) {
    *output = (struct output){0};
    if (strcmp(path, "out.npy") != 0 && strcmp(path, "out.json") != 0)
        return fail(error, IPUSIM_IO_ERROR, "confined: cannot write %s", path);
    is_confined = false; /* it makes the path absolute */
    bool ok = __real_output_open_for(output, path, use, error);
    is_confined = true;
    return ok;
}

bool __wrap_output_open(struct output *output, const char *path, struct error *error) {
    return __wrap_output_open_for(output, path, FILE_OUTPUT, error);
}

bool __wrap_preprocess(const char *path, const struct buffer *source,
                       const struct assembler_options *options, size_t limit,
                       struct preprocessed *result, struct error *error) {
    (void)source, (void)options, (void)limit, (void)result;
    return fail(error, IPUSIM_IO_ERROR, "confined: cannot preprocess %s", path);
}

void fuzz_confined(fuzz_target *target, const uint8_t *data, size_t size) {
    is_confined = true;
    target(data, size);
    is_confined = false;
}
