/* Refuses a compute set that would lose a write. An output that works on a copy replaces all its
 * elements afterwards, so nothing else in the set may write them. Outputs in place may share
 * elements: there the vertices see each other's stores, and the engine's check judges them. */
#include "src/lowering/lower/writers.h"
#include "src/lowering/layout.h"

#include <inttypes.h>
#include <stdlib.h>

enum mark_action { MARK_SET, MARK_SET_ONCE, MARK_CLEAR };
#define NO_ELEMENT UINT32_MAX

/* `marks` has a bit for each element of the chunk. With MARK_SET_ONCE, gives the first of the
 * write's elements that is marked already. */
static uint32_t mark(uint64_t *marks, const struct vertex_write *write, enum mark_action action) {
    struct extent extent = write->extent;
    uint32_t size = type_size(write->tensor->type);
    for (uint32_t done = 0, count; done < extent.count; done += count) {
        uint32_t at = (extent.offset + done * (uint32_t)extent.stride) / size;
        count = 1;
        if (extent.stride == (int32_t)size)
            count = (uint32_t)min_u64(extent.count - done, 64 - at % 64);
        uint64_t mask = UINT64_MAX >> (64 - count) << at % 64, *word = &marks[at / 64];
        if (action == MARK_SET_ONCE && *word & mask)
            return done + (uint32_t)__builtin_ctzll(*word & mask) - at % 64;
        *word = action == MARK_CLEAR ? 0 : *word | mask;
    }
    return NO_ELEMENT;
}

static bool covers(struct extent extent, uint32_t offset) {
    int64_t distance = (int64_t)offset - extent.offset;
    return distance % extent.stride == 0 && distance / extent.stride >= 0 &&
           distance / extent.stride < extent.count;
}

static const char *describe(struct graph *graph, const struct vertex_write *write) {
    const struct vertex *vertex = write->vertex;
    const struct vertex_class *class = vertex->class;
    const char *field = "an output";
    for (size_t i = 0; class && i < class->fields.count; i++)
        if (class->fields.items[i].offset == write->field)
            field = graph_format(graph, "field '%s'", class->fields.items[i].name);
    return graph_format(graph, "vertex %u ('%s' on tile %u, %s, %s)", vertex->order - 1,
                        class ? class->name : vertex->codelet->entry, vertex->tile, field,
                        write->is_copy ? "through a copy" : "in place");
}

/* One of the writes from `earlier` up to `later` holds that element of `later`. */
static bool refuse(struct graph *graph, const struct vertex_write *earlier,
                   const struct vertex_write *later, uint32_t element) {
    while (
        !covers(earlier->extent, later->extent.offset + element * (uint32_t)later->extent.stride))
        earlier++;
    struct run run = view_run(later->tensor->view, later->begin + element, 1);
    bool is_in_order = earlier->vertex->order <= later->vertex->order;
    const char *first = describe(graph, is_in_order ? earlier : later);
    const char *second = describe(graph, is_in_order ? later : earlier);
    graph_fail(graph, "graph_connection_error",
               "two %s of the compute set '%s' write element %" PRIu64
               " of '%s', and one write would be lost: %s and %s; give each its own elements%s",
               earlier->vertex == later->vertex ? "fields of a vertex" : "vertices",
               later->vertex->set->name, run.offset, run.variable->name, first, second,
               earlier->vertex == later->vertex ? "" : ", or its own compute set");
    error_add_field(graph_error(graph), "tile", later->vertex->tile);
    error_add_field(graph_error(graph), "element", (int64_t)run.offset);
    return false;
}

static int compare(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

/* By chunk, with the writes in place first. */
static int by_chunk(const void *a, const void *b) {
    const struct vertex_write *left = a, *right = b;
    int order = compare(left->extent.chunk, right->extent.chunk);
    order = order ? order : compare(left->is_copy, right->is_copy);
    order = order ? order : compare(left->vertex->order, right->vertex->order);
    order = order ? order : compare(left->field, right->field);
    return order ? order : compare(left->begin, right->begin);
}

/* Leaves the marks clear, unless it fails. */
static bool check_chunk(struct graph *graph, const struct vertex_write *writes, size_t count,
                        uint64_t *marks) {
    for (size_t i = 0; i < count; i++) {
        uint32_t element = mark(marks, &writes[i], writes[i].is_copy ? MARK_SET_ONCE : MARK_SET);
        if (element != NO_ELEMENT)
            return refuse(graph, writes, &writes[i], element);
    }
    for (size_t i = 0; i < count; i++)
        mark(marks, &writes[i], MARK_CLEAR);
    return true;
}

bool check_writers(struct layout *layout, struct vertex_write *writes, size_t count) {
    uint64_t *marks = calloc(layout->graph->target.memory_bytes / 64 + 1, sizeof *marks);
    if (!marks)
        return out_of_memory(layout);
    qsort(writes, count, sizeof *writes, by_chunk);
    bool ok = true;
    for (size_t begin = 0, end = 0; ok && begin < count; begin = end) {
        uint32_t chunk = writes[begin].extent.chunk;
        while (end < count && writes[end].extent.chunk == chunk)
            end++;
        /* A chunk that is too large is reported when memory is allocated. */
        if (writes[end - 1].is_copy &&
            chunk_at(layout, chunk)->size <= layout->graph->target.memory_bytes)
            ok = check_chunk(layout->graph, writes + begin, end - begin, marks);
    }
    free(marks);
    return ok;
}
