#include "src/trace/sink.h"

#include "sim/array.h"

enum { DRAIN_BYTES = 1 << 18, GZIP_WINDOW = 15 + 16, GZIP_LEVEL = 2, GZIP_MEMORY = 8 };

bool sink_open(struct sink *sink, const char *path, struct error *error) {
    if (path_has_suffix(path, ".gz")) {
        if (deflateInit2(&sink->deflater, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
                         Z_DEFAULT_STRATEGY) != Z_OK)
            return fail_memory(error);
        sink->compresses = true;
    }
    return output_open(&sink->output, path, error);
}

static bool write_compressed(struct sink *sink, size_t size, bool is_last, struct error *error) {
    z_stream *deflater = &sink->deflater;
    deflater->next_in = (Bytef *)sink->text.data;
    do {
        unsigned char chunk[16384];
        size_t offered = min_u64(size, UINT32_MAX);
        deflater->avail_in = (uInt)offered;
        deflater->next_out = chunk;
        deflater->avail_out = sizeof chunk;
        deflate(deflater, is_last && offered == size ? Z_FINISH : Z_NO_FLUSH);
        size -= offered - deflater->avail_in;
        if (!output_write(&sink->output, chunk, sizeof chunk - deflater->avail_out, error))
            return false;
    } while (size || deflater->avail_out == 0);
    return true;
}

static bool write_out(struct sink *sink, size_t size, bool is_last, struct error *error) {
    sink->written += size;
    return sink->compresses ? write_compressed(sink, size, is_last, error)
                            : output_write(&sink->output, sink->text.data, size, error);
}

bool sink_drain(struct sink *sink, struct error *error) {
    struct buffer *text = &sink->text;
    if (text->failed)
        return fail_memory(error);
    if (text->size < DRAIN_BYTES)
        return true;
    bool ok = write_out(sink, text->size - 1, false, error);
    char last = text->data[text->size - 1];
    text->size = 0;
    buffer_append(text, &last, 1);
    return ok;
}

bool sink_commit(struct sink *sink, struct error *error) {
    if (sink->text.failed)
        return fail_memory(error);
    return write_out(sink, sink->text.size, true, error) && output_commit(&sink->output, error);
}

void sink_close(struct sink *sink) {
    if (sink->compresses)
        deflateEnd(&sink->deflater);
    output_discard(&sink->output);
    buffer_free(&sink->text);
    *sink = (struct sink){0};
}
