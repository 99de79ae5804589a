#include "src/toolchain/gp/unpack.h"

#include <lz4frame.h>
#include <string.h>

static bool decompress(LZ4F_dctx *context, const uint8_t *bytes, size_t size, size_t expected,
                       struct buffer *contents, struct error *error) {
    uint8_t chunk[16384];
    size_t wanted = 0, made = 0;
    while (size || (wanted && made)) {
        size_t taken = size;
        made = sizeof chunk;
        wanted = LZ4F_decompress(context, chunk, &made, bytes, &taken, NULL);
        if (LZ4F_isError(wanted) && strstr(LZ4F_getErrorName(wanted), "allocation"))
            return fail_memory(error);
        if (LZ4F_isError(wanted))
            return fail_input(error, "its LZ4 data is corrupt (%s)", LZ4F_getErrorName(wanted));
        if (made > expected - contents->size)
            return fail_input(error, "it unpacks to more than the %zu bytes that the header says",
                              expected);
        buffer_append(contents, chunk, made);
        if (contents->failed)
            return fail_memory(error);
        bytes += taken;
        size -= taken;
    }
    if (wanted)
        return fail_input(error, "its last LZ4 frame is truncated");
    return contents->size == expected ||
           fail_input(error, "it unpacks to %zu bytes, but the header says %zu", contents->size,
                      expected);
}

bool lz4_unpack(const uint8_t *bytes, size_t size, size_t expected, struct buffer *contents,
                struct error *error) {
    LZ4F_dctx *context;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)))
        return fail_memory(error);
    bool ok = decompress(context, bytes, size, expected, contents, error);
    LZ4F_freeDecompressionContext(context);
    return ok;
}
