/* Views as index arithmetic: composing them, and reading them back as runs. */
#include "src/graph/view.h"

#include <stdlib.h>

static uint64_t magnitude(int64_t value) { return value < 0 ? -(uint64_t)value : (uint64_t)value; }

const struct view *view_of_variable(struct graph *graph, struct variable *variable) {
    struct view *view = graph_allocate(graph, 1, sizeof *view);
    if (!view)
        return NULL;
    *view = (struct view){VIEW_VARIABLE, .elements = variable->elements, .variable = variable};
    digest_add(&view->digest, variable->id);
    return view;
}

struct layout {
    uint64_t offset;
    size_t rank;
    struct view_dimension dimensions[VIEW_MAX_RANK];
};

/* Drops dimensions of one entry and joins those that continue each other. */
static void simplify(struct layout *layout) {
    size_t kept = 0;
    for (size_t i = 0; i < layout->rank; i++) {
        struct view_dimension next = layout->dimensions[i];
        struct view_dimension *last = kept ? &layout->dimensions[kept - 1] : NULL;
        if (next.count == 1)
            continue;
        if (last && last->stride == next.stride * (int64_t)next.count)
            *last = (struct view_dimension){last->count * next.count, next.stride};
        else
            layout->dimensions[kept++] = next;
    }
    layout->rank = kept;
}

/* Splits dimensions where they cross evenly from one of the view's dimensions into the next. */
static struct layout split_to_match(const struct view *view, struct layout layout) {
    uint64_t boundary = 1;
    for (size_t k = view->count; k-- > 1;) {
        boundary *= view->dimensions[k].count;
        for (size_t i = 0; i < layout.rank && layout.rank < VIEW_MAX_RANK; i++) {
            struct view_dimension *dimension = &layout.dimensions[i];
            uint64_t step = magnitude(dimension->stride);
            uint64_t inner = step && boundary % step == 0 ? boundary / step : 1;
            if (inner == 1 || inner >= dimension->count || dimension->count % inner)
                continue;
            memmove(dimension + 1, dimension, (layout.rank++ - i) * sizeof *dimension);
            dimension[0].count /= inner;
            dimension[0].stride *= (int64_t)inner;
            dimension[1].count = inner;
        }
    }
    return layout;
}

/* Rewrites a layout of a strided view as a layout of that view's source. That works when no step
 * carries from one of the view's dimensions into the next. */
static bool compose(const struct view *view, struct layout layout, struct layout *result) {
    layout = split_to_match(view, layout);
    *result = (struct layout){view->offset, layout.rank, {{0}}};
    uint64_t offset = layout.offset, steps[VIEW_MAX_RANK];
    for (size_t i = 0; i < layout.rank; i++) {
        steps[i] = magnitude(layout.dimensions[i].stride);
        result->dimensions[i].count = layout.dimensions[i].count;
    }
    for (size_t k = view->count; k-- > 0;) {
        struct view_dimension dimension = view->dimensions[k];
        int64_t position = (int64_t)(offset % dimension.count), low = position, high = position;
        offset /= dimension.count;
        result->offset += (uint64_t)(position * dimension.stride);
        for (size_t i = 0; i < layout.rank; i++) {
            int64_t digit = (int64_t)(steps[i] % dimension.count);
            steps[i] /= dimension.count;
            if (layout.dimensions[i].stride < 0)
                digit = -digit;
            *(digit < 0 ? &low : &high) += digit * (int64_t)(layout.dimensions[i].count - 1);
            result->dimensions[i].stride += digit * dimension.stride;
        }
        if (low < 0 || high >= (int64_t)dimension.count)
            return false;
    }
    simplify(result);
    return true;
}

static bool is_identity(const struct layout *layout, const struct view *source, uint64_t elements) {
    return layout->offset == 0 && elements == source->elements &&
           (layout->rank == 0 || (layout->rank == 1 && layout->dimensions[0].stride == 1));
}

const struct view *view_strided(struct graph *graph, const struct view *source, uint64_t offset,
                                size_t rank, const struct view_dimension *dimensions) {
    struct layout layout = {offset, rank, {{0}}}, composed;
    uint64_t elements = 1;
    for (size_t i = 0; i < rank; i++) {
        layout.dimensions[i] = dimensions[i];
        elements *= dimensions[i].count;
    }
    if (!elements)
        layout = (struct layout){0};
    simplify(&layout);
    while (elements && !is_identity(&layout, source, elements) && source->kind == VIEW_STRIDED &&
           compose(source, layout, &composed)) {
        layout = composed;
        source = source->source;
    }
    if (is_identity(&layout, source, elements))
        return source;
    struct view *view = graph_allocate(graph, 1, sizeof *view + layout.rank * sizeof *dimensions);
    if (!view)
        return NULL;
    *view = (struct view){
        VIEW_STRIDED,
        .elements = elements,
        .digest = source->digest,
        .source = source,
        .offset = layout.offset,
        .count = layout.rank,
        .dimensions = memcpy(view + 1, layout.dimensions, layout.rank * sizeof *dimensions),
    };
    digest_add(&view->digest, elements);
    digest_add(&view->digest, layout.offset);
    digest_add_bytes(&view->digest, layout.dimensions, layout.rank * sizeof *dimensions);
    return view;
}

const struct view *view_concat(struct graph *graph, const struct tensor *const *parts, size_t count,
                               uint64_t rows) {
    struct view *view = graph_allocate(graph, 1, sizeof *view);
    struct view_part *kept = graph_allocate(graph, count, sizeof *kept);
    if (!kept)
        return NULL;
    *view = (struct view){VIEW_CONCAT, .parts = kept};
    for (size_t i = 0; i < count; i++) {
        if (!parts[i]->elements)
            continue;
        kept[view->count++] =
            (struct view_part){parts[i]->view, view->row, parts[i]->elements / rows};
        view->row += parts[i]->elements / rows;
        digest_add_digest(&view->digest, parts[i]->view->digest);
    }
    view->elements = view->row * rows;
    digest_add(&view->digest, rows);
    return view->count > 1 ? view : view->count ? kept[0].view : parts[0]->view;
}

/* Shortens the run so that `position`, moving by `step` in its direction, stays in [0, size). */
static void keep_inside(struct run *run, uint64_t position, uint64_t step, uint64_t size) {
    uint64_t room = run->stride < 0 ? position : size - 1 - position;
    if (step)
        run->count = min_u64(run->count, (step == 1 ? room : room / step) + 1);
}

static const struct view *through_strided(const struct view *view, struct run *run) {
    uint64_t index = run->offset, step = magnitude(run->stride), offset = view->offset;
    int64_t stride = 0;
    for (size_t k = view->count; k-- > 0;) {
        struct view_dimension dimension = view->dimensions[k];
        uint64_t position = index, digit = step;
        index = step = 0;
        if (position >= dimension.count) {
            index = position / dimension.count;
            position %= dimension.count;
        }
        if (digit >= dimension.count) {
            step = digit / dimension.count;
            digit %= dimension.count;
        }
        keep_inside(run, position, digit, dimension.count);
        offset += position * (uint64_t)dimension.stride;
        stride += (int64_t)digit * dimension.stride;
    }
    run->offset = offset;
    run->stride = run->stride < 0 ? -stride : stride;
    return view->source;
}

static const struct view *through_concat(const struct view *view, struct run *run) {
    uint64_t position = run->offset % view->row, step = magnitude(run->stride);
    size_t low = 0;
    for (size_t high = view->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (view->parts[middle].start <= position)
            low = middle;
        else
            high = middle;
    }
    const struct view_part *part = &view->parts[low];
    keep_inside(run, position - part->start, step % view->row, part->length);
    int64_t stride = (int64_t)(step / view->row * part->length + step % view->row);
    run->offset = run->offset / view->row * part->length + position - part->start;
    run->stride = run->stride < 0 ? -stride : stride;
    return part->view;
}

struct run view_run(const struct view *view, uint64_t begin, uint64_t count) {
    struct run run = {.offset = begin, .count = count, .stride = 1};
    while (view->kind != VIEW_VARIABLE) {
        view =
            view->kind == VIEW_STRIDED ? through_strided(view, &run) : through_concat(view, &run);
        if (run.count == 1)
            run.stride = 1;
    }
    run.variable = view->variable;
    return run;
}

static int by_falling_stride(const void *a, const void *b) {
    const struct view_dimension *left = a, *right = b;
    if (left->stride != right->stride)
        return left->stride > right->stride ? -1 : 1;
    return (left->count < right->count) - (left->count > right->count);
}

static struct layout sorted_layout(const struct view *view) {
    struct layout layout = {view->offset, view->count, {{0}}};
    for (size_t i = 0; i < view->count; i++) {
        struct view_dimension dimension = view->dimensions[i];
        if (dimension.stride < 0)
            layout.offset += (uint64_t)dimension.stride * (dimension.count - 1);
        layout.dimensions[i] =
            (struct view_dimension){dimension.count, (int64_t)magnitude(dimension.stride)};
    }
    qsort(layout.dimensions, layout.rank, sizeof *layout.dimensions, by_falling_stride);
    return layout;
}

const struct view *view_unordered(struct graph *graph, const struct view *view) {
    while (view && view->kind == VIEW_STRIDED && view->elements) {
        struct layout layout = sorted_layout(view);
        while (layout.rank && layout.dimensions[layout.rank - 1].stride == 0)
            layout.rank--;
        const struct view *source = view->source;
        view = view_strided(graph, source, layout.offset, layout.rank, layout.dimensions);
        if (view != source)
            break;
    }
    return view;
}

/* Enough, though not necessary, for a strided view to take no element of its source twice. */
static bool strides_are_apart(const struct view *view) {
    struct layout layout = sorted_layout(view);
    int64_t reach = 0;
    for (size_t i = layout.rank; i-- > 0;) {
        if (layout.dimensions[i].stride <= reach)
            return false;
        reach += layout.dimensions[i].stride * (int64_t)(layout.dimensions[i].count - 1);
    }
    return true;
}

/* Marks each element in a bitmap of its variable, and stops at a constant or a repeat. */
static bool mark_elements(struct graph *graph, const struct view *view, uint64_t **bitmaps) {
    for (uint64_t at = 0; at < view->elements;) {
        struct run run = view_run(view, at, view->elements - at);
        uint64_t **bitmap = &bitmaps[run.variable->id];
        if (run.variable->is_constant)
            return false;
        if (!*bitmap && !(*bitmap = calloc(run.variable->elements / 64 + 1, sizeof **bitmap)))
            return graph_fail_memory(graph);
        for (uint64_t i = 0; i < run.count;) {
            uint64_t element = run.offset + i * (uint64_t)run.stride;
            uint64_t bits = run.stride == 1 ? min_u64(run.count - i, 64 - element % 64) : 1;
            uint64_t mask = UINT64_MAX >> (64 - bits) << element % 64;
            if ((*bitmap)[element / 64] & mask)
                return false;
            (*bitmap)[element / 64] |= mask;
            i += bits;
        }
        at += run.count;
    }
    return true;
}

static bool check_each_element(struct graph *graph, const struct view *view) {
    if (view->writability == WRITABILITY_UNKNOWN) {
        uint64_t **bitmaps = calloc(graph->variables.count, sizeof *bitmaps);
        if (!bitmaps)
            return graph_fail_memory(graph);
        bool writable = mark_elements(graph, view, bitmaps);
        for (size_t i = 0; i < graph->variables.count; i++)
            free(bitmaps[i]);
        free(bitmaps);
        if (graph_ok(graph))
            ((struct view *)view)->writability = writable ? WRITABILITY_YES : WRITABILITY_NO;
    }
    return view->writability == WRITABILITY_YES;
}

bool tensor_is_writable(const struct tensor *tensor) {
    if (!tensor_ok(tensor) || !tensor->elements)
        return tensor_ok(tensor);
    /* Many slices of one view share the answer for that view. */
    const struct view *base = tensor->view;
    while (base->kind == VIEW_STRIDED && strides_are_apart(base))
        base = base->source;
    if (base->kind == VIEW_VARIABLE)
        return !base->variable->is_constant;
    return check_each_element(tensor->graph, base) ||
           check_each_element(tensor->graph, tensor->view);
}

bool tensor_is_contiguous(const struct tensor *tensor) {
    if (!tensor_ok(tensor) || !tensor->elements)
        return tensor_ok(tensor);
    struct run first = view_run(tensor->view, 0, 1);
    for (uint64_t at = 0; at < tensor->elements;) {
        struct run run = view_run(tensor->view, at, tensor->elements - at);
        if (run.variable != first.variable || run.offset != first.offset + at || run.stride != 1)
            return false;
        at += run.count;
    }
    return true;
}

bool tensor_is_constant(const struct tensor *tensor) {
    const struct view *view =
        tensor_ok(tensor) ? view_unordered(tensor->graph, tensor->view) : NULL;
    for (uint64_t at = 0; view && at < view->elements;) {
        struct run run = view_run(view, at, view->elements - at);
        if (!run.variable->is_constant)
            return false;
        at += run.count;
    }
    return view != NULL;
}
