/* libFuzzer's entry. IPUSIM_FUZZ_TARGET names the target. */
#include <stdlib.h>

#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static fuzz_target *target;
    if (!target)
        target = fuzz_find(getenv("IPUSIM_FUZZ_TARGET"));
    fuzz_confined(target, data, size);
    return 0;
}
