#include "src/analysis/critical_path.h"

#include <stdlib.h>

#include "src/analysis/table.h"
#include "src/trace/text.h"

static const char *const kind_names[] = {
    [PATH_EXCHANGE] = "exchange", [PATH_LINK] = "link",         [PATH_HOST] = "host",
    [PATH_BARRIER] = "barrier",   [PATH_UNTRACED] = "untraced", [PATH_COMPUTE] = "compute"};

static bool is_on_a_tile(uint64_t part) { return part != PATH_BARRIER && part != PATH_UNTRACED; }

static bool charge(struct critical_path *path, struct path_piece piece) {
    struct path_part *part = ARRAY_AT(path->parts, piece.part);
    uint64_t *tile_cycles = ARRAY_AT(path->tile_cycles, piece.tile);
    if (!part || !tile_cycles)
        return false;
    part->cycles += piece.cycles;
    if (piece.cycles > part->longest) {
        part->longest = piece.cycles;
        part->tile = piece.tile;
    }
    *tile_cycles += is_on_a_tile(piece.part) ? piece.cycles : 0;
    return true;
}

static bool add_piece(struct critical_path *path, struct path_piece piece) {
    if (!piece.cycles && piece.part != PATH_BARRIER)
        return true;
    struct path_piece *added = ARRAY_PUSH(path->pieces);
    if (added)
        *added = piece;
    return added != NULL;
}

/* Compute time that the trace does not list by tile goes to the straggler's longest function. */
static bool add_pieces(struct critical_path *path, const struct trace_superstep *step) {
    size_t at = step->straggler, tile = step->chip->first + at;
    uint64_t left = step->series[TRACE_COMPUTE].items[at];
    for (size_t index = 0; index < step->functions.count; index++) {
        const struct trace_function *function = &step->functions.items[index];
        uint64_t cycles = min_u64(left, trace_function_on_tile(step, function, at));
        left -= cycles;
        if (!add_piece(path, (struct path_piece){PATH_COMPUTE + function->name, cycles, tile}))
            return false;
    }
    uint64_t exchange = step->series[TRACE_EXCHANGE].items[at];
    uint64_t wait = step->series[TRACE_SYNC].items[at];
    return add_piece(path,
                     (struct path_piece){PATH_COMPUTE + step->straggler_function, left, tile}) &&
           add_piece(path, (struct path_piece){transfer_kind_of(step), exchange, tile}) &&
           add_piece(path, (struct path_piece){PATH_BARRIER, wait, tile});
}

static bool charge_superstep(struct critical_path *path, size_t first_piece) {
    for (const struct path_piece *piece = &path->pieces.items[first_piece];; piece++) {
        if (!charge(path, *piece))
            return false;
        if (piece->part == PATH_BARRIER)
            return true;
    }
}

bool critical_path_add(struct critical_path *path, const struct trace_reader *reader,
                       const struct trace_superstep *step) {
    if (reader->chip_count == 1) {
        path->pieces.count = 0;
        return add_pieces(path, step) && charge_superstep(path, 0);
    }
    if (step->start == step->end)
        return true;
    struct release *release = ARRAY_PUSH(path->releases);
    if (release)
        *release = release_of(step, path->pieces.count);
    return release && add_pieces(path, step);
}

/* The superstep that a chip waited for before it went on. */
static const struct release *cause_in(struct meeting meeting, uint64_t ipu) {
    for (const struct release *own = meeting.first; !meeting.is_shared && own < meeting.end; own++)
        if (own->ipu == ipu)
            return own;
    return meeting.latest;
}

static bool walk_back(struct critical_path *path, const struct trace_reader *reader) {
    uint64_t cycle = reader->cycles, ipu = UINT64_MAX;
    releases_sort(&path->releases);
    for (size_t at = path->releases.count; at-- > 0;) {
        if (path->releases.items[at].end > cycle)
            continue;
        const struct release *cause =
            cause_in(meeting_of(&path->releases, &path->releases.items[at], reader), ipu);
        if (!charge_superstep(path, cause->number))
            return false;
        cycle = cause->start;
        ipu = cause->ipu;
    }
    return true;
}

bool critical_path_finish(struct critical_path *path, const struct trace_reader *reader) {
    if (!walk_back(path, reader))
        return false;
    uint64_t left = reader->cycles;
    for (size_t at = 0; at < path->parts.count; at++)
        left -= min_u64(left, path->parts.items[at].cycles);
    return charge(path, (struct path_piece){PATH_UNTRACED, left, 0});
}

void critical_path_free(struct critical_path *path) {
    free(path->parts.items);
    free(path->tile_cycles.items);
    free(path->releases.items);
    free(path->pieces.items);
}

uint64_t critical_cycles_of_function(const struct critical_path *path, uint64_t name) {
    return PATH_COMPUTE + name < path->parts.count ? path->parts.items[PATH_COMPUTE + name].cycles
                                                   : 0;
}

struct source {
    const struct critical_path *path;
    const struct trace_reader *reader;
};

static json_t *part_json(const struct trace_reader *reader, const char *kind, const char *name,
                         uint64_t cycles) {
    return json_pack("{ss ss sI sf}", "kind", kind, "name", name, "cycles", whole(cycles), "share",
                     ratio((double)cycles, (double)reader->cycles));
}

static uint64_t weigh_part(const void *source, size_t index) {
    return ((const struct source *)source)->path->parts.items[index].cycles;
}

static json_t *describe_part(const void *source, size_t index) {
    const struct trace_reader *reader = ((const struct source *)source)->reader;
    const struct path_part *part = &((const struct source *)source)->path->parts.items[index];
    const char *kind = kind_names[min_u64(index, PATH_COMPUTE)];
    const char *name = index > PATH_COMPUTE ? trace_name(reader, index - PATH_COMPUTE) : kind;
    json_t *row = part_json(reader, kind, name, part->cycles);
    if (!is_on_a_tile(index))
        return row;
    return with_member(row, "tile", json_integer(whole(reader->tiles.items[part->tile])));
}

json_t *critical_path_json(const struct critical_path *path, const struct trace_reader *reader,
                           size_t rows) {
    struct source source = {path, reader};
    json_t *list = list_heaviest(
        &(struct listing){&source, path->parts.count, rows, weigh_part, describe_part});
    uint64_t left = reader->cycles;
    for (size_t at = 0; at < json_array_size(list); at++)
        left -= count_in(json_array_get(list, at), "cycles");
    return left ? with_item(list, part_json(reader, "other", "(the rest)", left)) : list;
}

static uint64_t weigh_tile(const void *source, size_t index) {
    return ((const struct source *)source)->path->tile_cycles.items[index];
}

static json_t *describe_tile(const void *source, size_t index) {
    const struct trace_reader *reader = ((const struct source *)source)->reader;
    uint64_t cycles = weigh_tile(source, index);
    return json_pack("{sI sI sf}", "tile", whole(reader->tiles.items[index]), "cycles",
                     whole(cycles), "share", ratio((double)cycles, (double)reader->cycles));
}

json_t *critical_tiles_json(const struct critical_path *path, const struct trace_reader *reader,
                            size_t rows) {
    struct source source = {path, reader};
    return list_heaviest(
        &(struct listing){&source, path->tile_cycles.count, rows, weigh_tile, describe_tile});
}
