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

struct member_header {
    char name[16], unused[32], size[10], end[2];
};

static bool read_size(const struct member_header *header, uint64_t *size) {
    size_t at = 0;
    for (*size = 0; at < sizeof header->size && header->size[at] != ' '; at++) {
        if (header->size[at] < '0' || header->size[at] > '9')
            return false;
        *size = *size * 10 + (uint64_t)(header->size[at] - '0');
    }
    return at > 0 && !memcmp(header->end, "`\n", sizeof header->end);
}

bool archive_next(struct archive *archive, struct error *error) {
    static const char magic[] = "!<arch>\n";
    if (!archive->next) {
        archive->next = strlen(magic);
        if (archive->size < archive->next || memcmp(archive->bytes, magic, archive->next) != 0)
            return fail_input(error, "its archive is not in the format of ar");
    }
    if (archive->next >= archive->size)
        return false;
    const struct member_header *header = (const void *)(archive->bytes + archive->next);
    size_t left = archive->size - archive->next;
    uint64_t size;
    if (left < sizeof *header || !read_size(header, &size) || size > left - sizeof *header)
        return fail_input(error, "its archive is truncated or corrupt at byte %zu", archive->next);
    memcpy(archive->name, header->name, sizeof header->name);
    archive->name[strcspn(archive->name, "/ ")] = '\0';
    archive->member = (const uint8_t *)(header + 1);
    archive->member_size = size;
    archive->next += sizeof *header + size + size % 2;
    return true;
}
