#include "src/analysis/timeline.h"

#include <stdlib.h>

#include "src/trace/text.h"

enum {
    CELL_BUDGET = 3100000, /* tiles times columns: 2,048 supersteps of a full chip stay apart */
    CELLS_PER_COLUMN_HEAD = 8,
    FEWEST_COLUMNS = 2,
    MOST_COLUMNS = 16384
};

bool timeline_start(struct timeline *timeline, const struct trace_reader *reader) {
    size_t columns =
        CELL_BUDGET / (reader->tiles.count + CELLS_PER_COLUMN_HEAD * reader->chip_count);
    *timeline = (struct timeline){
        .reader = reader,
        .lanes = calloc(reader->chip_count, sizeof *timeline->lanes),
        .most_columns = min_u64(max_u64(columns, FEWEST_COLUMNS), MOST_COLUMNS) / 2 * 2};
    return timeline->lanes != NULL;
}

static struct timeline_column joined(struct timeline_column left, struct timeline_column right) {
    struct timeline_column both = right.longest > left.longest ? right : left;
    both.start = left.start;
    both.end = right.end;
    both.first = left.first;
    both.count = left.count + right.count;
    return both;
}

static void merge_pairs(struct timeline_lane *lane, size_t width) {
    lane->columns.count /= 2;
    lane->times.count /= 2;
    lane->merges++;
    for (size_t column = 0; column < lane->columns.count; column++) {
        const uint64_t *pair = &lane->times.items[2 * column * width];
        lane->columns.items[column] =
            joined(lane->columns.items[2 * column], lane->columns.items[2 * column + 1]);
        for (size_t at = 0; at < width; at++)
            lane->times.items[column * width + at] = pair[at] + pair[width + at];
    }
}

bool timeline_add(struct timeline *timeline, const struct trace_superstep *step) {
    struct timeline_lane *lane = &timeline->lanes[step->ipu];
    size_t width = 2 * step->chip->count, count = lane->columns.count;
    struct timeline_column column = {
        .start = step->start,
        .end = step->end,
        .first = step->index,
        .count = 1,
        .longest = step->end - step->start,
        .name = step->name,
        .straggler = timeline->reader->tiles.items[step->chip->first + step->straggler],
        .function = step->straggler_function};
    if (count && lane->columns.items[count - 1].count >> lane->merges == 0) {
        column = joined(lane->columns.items[count - 1], column);
    } else {
        if (count == timeline->most_columns)
            merge_pairs(lane, width);
        if (!ARRAY_PUSH(lane->columns) || !ARRAY_AT(lane->times, lane->times.count + width - 1))
            return false;
    }
    lane->columns.items[lane->columns.count - 1] = column;
    uint64_t *times = &lane->times.items[lane->times.count - width];
    for (size_t at = 0; at < step->chip->count; at++) {
        times[2 * at] += step->series[TRACE_EXCHANGE].items[at];
        times[2 * at + 1] += step->series[TRACE_COMPUTE].items[at];
    }
    return true;
}

/* Each value as its difference from the previous tile's: the sign in bit 0, seven bits a byte. */
static void pack_times(const number_list *times, struct buffer *packed) {
    for (size_t at = 0; at < times->count; at++) {
        uint64_t value = times->items[at], previous = at >= 2 ? times->items[at - 2] : 0;
        uint64_t code = value >= previous ? 2 * (value - previous) : 2 * (previous - value) + 1;
        uint8_t bytes[10];
        size_t size = 0;
        for (; code >= 0x80; code >>= 7)
            bytes[size++] = (uint8_t)(code | 0x80);
        bytes[size++] = (uint8_t)code;
        buffer_append(packed, bytes, size);
    }
}

static void put_base64(struct buffer *out, const uint8_t *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        size_t taken = min_u64(3, size - at);
        uint32_t group = 0;
        char text[4] = {'=', '=', '=', '='};
        for (size_t byte = 0; byte < taken; byte++)
            group |= (uint32_t)bytes[at + byte] << (16 - 8 * byte);
        for (size_t digit = 0; digit <= taken; digit++)
            text[digit] = digits[group >> (18 - 6 * digit) & 63];
        buffer_append(out, text, sizeof text);
    }
}

static void put_compressed(struct buffer *out, const struct buffer *packed) {
    uLongf size = compressBound(packed->size);
    uint8_t *compressed = packed->failed ? NULL : malloc(size);
    if (compressed &&
        compress2(compressed, &size, (const Bytef *)buffer_text(packed), packed->size, 3) == Z_OK)
        put_base64(out, compressed, size);
    else
        out->failed = true;
    free(compressed);
}

void timeline_write(const struct timeline *timeline, struct buffer *out) {
    struct buffer packed = {0};
    buffer_puts(out, ",\n\"lanes\":[");
    for (size_t ipu = 0; ipu < timeline->reader->chip_count; ipu++) {
        const struct timeline_lane *lane = &timeline->lanes[ipu];
        put_labelled(out, ipu ? ",{\"first\":" : "{\"first\":", timeline->reader->chips[ipu].first);
        put_labelled(out, ",\"count\":", timeline->reader->chips[ipu].count);
        buffer_puts(out, ",\"columns\":[");
        for (size_t at = 0; at < lane->columns.count; at++) {
            const struct timeline_column *column = &lane->columns.items[at];
            uint64_t values[] = {column->start, column->end,       column->first,   column->count,
                                 column->name,  column->straggler, column->function};
            put_separator(out);
            put_numbers(out, values, COUNT_OF(values));
        }
        buffer_puts(out, "]}");
        pack_times(&lane->times, &packed);
    }
    buffer_puts(out, "],\n\"times\":\"");
    put_compressed(out, &packed);
    buffer_puts(out, "\"");
    buffer_free(&packed);
}

void timeline_free(struct timeline *timeline) {
    for (size_t ipu = 0; timeline->lanes && ipu < timeline->reader->chip_count; ipu++) {
        free(timeline->lanes[ipu].columns.items);
        free(timeline->lanes[ipu].times.items);
    }
    free(timeline->lanes);
}
