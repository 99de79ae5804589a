#include "src/executable/tensor_source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "isa/fpu/formats.h"
#include "sim/array.h"

enum { LEAST_FILE_BYTES = 1 << 20, HEAD_BYTES = 4096 };

static bool read_at(int file, uint64_t offset, uint8_t *to, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file, to + done, size - done, (off_t)(offset + done));
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

bool tensor_source_open(struct tensor_source *source, const char *path, struct npy_type *type) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < LEAST_FILE_BYTES)
        return false;
    *source = (struct tensor_source){SOURCE_FILE, open(path, O_RDONLY | O_CLOEXEC), 0};
    uint8_t head[HEAD_BYTES];
    if (read_at(source->file, 0, head, sizeof head) &&
        npy_is_plain(head, sizeof head, type, &source->start) &&
        npy_bytes(type) == (uint64_t)status.st_size - source->start)
        return true;
    tensor_source_close(source);
    return false;
}

void tensor_source_close(struct tensor_source *source) {
    if (source->kind == SOURCE_FILE && source->file >= 0)
        close(source->file);
    *source = (struct tensor_source){0};
}

/* SplitMix64, whose nth value needs none of the others. */
static uint64_t random_bits(uint64_t index) {
    uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static void store_random(ipusim_type dtype, uint64_t bits, char *element) {
    union {
        uint64_t bits;
        uint16_t half;
        float single;
        double wide;
    } value = {bits};
    if (dtype == IPUSIM_BOOL)
        value.bits = bits & 1;
    else if (dtype == IPUSIM_HALF)
        value.half = f16_from_float((float)(bits >> 53) * 0x1p-11F);
    else if (dtype == IPUSIM_FLOAT)
        value.single = (float)(bits >> 40) * 0x1p-24F;
    else if (dtype == IPUSIM_DOUBLE)
        value.wide = (double)(bits >> 11) * 0x1p-53;
    memcpy(element, &value, type_size(dtype));
}

/* A tile's share may begin or end within an element. */
static void fill_randomly(ipusim_type dtype, uint64_t offset, uint8_t *to, size_t size) {
    size_t width = type_size(dtype), skipped = offset % width;
    for (uint64_t index = offset / width; size; index++, skipped = 0) {
        char element[sizeof(uint64_t)];
        store_random(dtype, random_bits(index), element);
        size_t count = min_u64(width - skipped, size);
        memcpy(to, element + skipped, count);
        to += count;
        size -= count;
    }
}

bool tensor_source_read(const struct tensor_source *source, ipusim_type dtype, uint64_t offset,
                        uint8_t *to, size_t size) {
    if (source->kind == SOURCE_FILE) {
        if (!read_at(source->file, source->start + offset, to, size))
            return false;
        normalise_bools(dtype, to, size);
        return true;
    }
    if (source->kind == SOURCE_RANDOM)
        fill_randomly(dtype, offset, to, size);
    else
        memset(to, 0, size);
    return true;
}
