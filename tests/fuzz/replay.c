/* Gives files to a fuzz target, without libFuzzer. usage: replay TARGET FILE... */
#include "src/support/file.h"
#include "tests/fuzz/targets.h"

int main(int argc, char **argv) {
    fuzz_target *target = fuzz_find(argc > 1 ? argv[1] : NULL);
    for (int index = 2; index < argc; index++) {
        struct buffer bytes = {0};
        struct error error = {0};
        fprintf(stderr, "== %s\n", argv[index]);
        if (!file_read(argv[index], SIZE_MAX, &bytes, &error)) {
            fprintf(stderr, "%s\n", error_message(&error));
            return 2;
        }
        fuzz_confined(target, (const uint8_t *)bytes.data, bytes.size);
        buffer_free(&bytes);
    }
    return 0;
}
