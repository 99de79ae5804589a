/* The time that tiles spend in the regions that their programs name. */
#include "src/trace/text.h"
#include "src/trace/writer_state.h"

/* A region that would be deeper than this counts only for those around it. */
enum { LONGEST_PATH = 512 };

static struct open_region *innermost(const struct traced_tile *traced, unsigned context) {
    for (size_t at = traced->regions.count; at > 0; at--)
        if (traced->regions.items[at - 1].context == context)
            return &traced->regions.items[at - 1];
    return NULL;
}

static bool begin_region(struct trace_writer *writer, struct traced_tile *traced,
                         const struct sim_note *note, struct error *error) {
    const struct open_region *outer = innermost(traced, note->context);
    struct open_region region = {.context = note->context, .since = note->cycle};
    struct buffer path = {0};
    if (outer) {
        region.name = outer->name;
        buffer_printf(&path, "%s/", lexicon_text(&writer->regions, outer->name));
    }
    region.is_counted = path.size < LONGEST_PATH;
    image_read_text(traced->program->image, note->value, &path);
    bool ok = !region.is_counted ||
              lexicon_intern(&writer->regions, buffer_text(&path), &region.name, error);
    buffer_free(&path);
    if (!ok)
        return false;
    struct region_time *time = ARRAY_AT(writer->region_times, region.name);
    struct open_region *added = time ? ARRAY_PUSH(traced->regions) : NULL;
    if (!added)
        return fail_memory(error);
    *added = region;
    time->entries += region.is_counted;
    return true;
}

static void charge(struct trace_writer *writer, struct open_region *region, uint64_t until) {
    if (until <= region->since)
        return;
    if (region->is_counted)
        writer->region_times.items[region->name].cycles += until - region->since;
    region->since = until;
}

/* An end without a beginning is passed over. */
static void end_region(struct trace_writer *writer, struct traced_tile *traced,
                       const struct sim_note *note) {
    struct open_region *region = innermost(traced, note->context);
    if (!region)
        return;
    charge(writer, region, note->cycle);
    traced->regions.count--;
    for (; region < traced->regions.items + traced->regions.count; region++)
        region[0] = region[1];
}

static bool follow_tile(struct trace_writer *writer, const struct traced_chip *chip,
                        struct traced_tile *traced, struct error *error) {
    const struct sim_tile *tile = traced->tile;
    size_t count;
    const struct sim_note *notes = sim_tile_take_notes(traced->tile, SIM_NOTE_REGION, &count);
    for (size_t at = 0; at < count; at++) {
        if (!notes[at].value)
            end_region(writer, traced, &notes[at]);
        else if (!begin_region(writer, traced, &notes[at], error))
            return false;
    }
    bool has_stopped = tile->state == SIM_TILE_FAULTED || tile->state == SIM_TILE_HALTED;
    for (size_t at = 0; at < traced->regions.count; at++)
        charge(writer, &traced->regions.items[at], has_stopped ? tile->wait_start : chip->end);
    return true;
}

bool write_regions(struct trace_writer *writer, struct traced_chip *chip, struct buffer *out,
                   struct error *error) {
    for (size_t at = 0; at < chip->tile_count; at++)
        if (!follow_tile(writer, chip, &chip->tiles[at], error))
            return false;
    bool is_first = true;
    for (size_t name = 0; name < writer->region_times.count; name++) {
        struct region_time *time = &writer->region_times.items[name];
        if (!(time->cycles | time->entries))
            continue;
        buffer_puts(out, is_first ? ",\"regions\":[{\"name\":" : ",{\"name\":");
        put_json_string(out, lexicon_text(&writer->regions, name));
        put_labelled(out, ",\"cycles\":", time->cycles);
        put_labelled(out, ",\"entries\":", time->entries);
        buffer_puts(out, "}");
        *time = (struct region_time){0};
        is_first = false;
    }
    buffer_puts(out, is_first ? "" : "]");
    return true;
}
