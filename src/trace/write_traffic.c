/* Who sent to whom in a superstep: in total for each pair, and message by message. */
#include <string.h>

#include "sim/port.h"
#include "src/trace/text.h"
#include "src/trace/writer_state.h"

/* Totals the messages for each pair of groups of tiles, in order of receiver and first arrival.
 * Gives up, leaving more than TRACE_TRAFFIC_FLOWS flows, when there are too many. */
static bool collect_flows(struct trace_writer *writer, const struct traced_chip *chip,
                          uint32_t group) {
    flow_list *flows = &writer->flows;
    uint64_t *bytes = writer->bytes_by_sender;
    uint32_t mask = ~(group - 1), chip_tiles = (uint32_t)writer->target->tiles;
    uint32_t first_tile = chip->tiles->program->tile / chip_tiles * chip_tiles;
    flows->count = 0;
    for (size_t index = 0; index < chip->tile_count && flows->count <= TRACE_TRAFFIC_FLOWS;) {
        uint32_t to = chip->tiles[index].tile->logical & mask;
        size_t first_flow = flows->count;
        if (!ARRAY_RESERVE(*flows, flows->count + chip_tiles))
            return false;
        for (; index < chip->tile_count && (chip->tiles[index].tile->logical & mask) == to;
             index++) {
            const struct traced_tile *traced = &chip->tiles[index];
            for (size_t at = 0; at < traced->message_count; at++) {
                const struct sim_message *message = &traced->messages[at];
                uint32_t from = message->sender & mask;
                if (message->sender >= chip_tiles || !message->bytes)
                    continue;
                if (!bytes[from])
                    flows->items[flows->count++] =
                        (struct trace_flow){first_tile + from, first_tile + to, 0};
                bytes[from] += message->bytes;
            }
        }
        for (size_t at = first_flow; at < flows->count; at++) {
            flows->items[at].bytes = bytes[flows->items[at].from - first_tile];
            bytes[flows->items[at].from - first_tile] = 0;
        }
    }
    return true;
}

static bool same_flows(const flow_list *a, const flow_list *b) {
    return a->count == b->count && memcmp(a->items, b->items, a->count * sizeof *a->items) == 0;
}

bool write_traffic(struct trace_writer *writer, struct traced_chip *chip, struct buffer *out,
                   struct error *error) {
    const flow_list *flows = &writer->flows;
    if (!collect_flows(writer, chip, 1))
        return fail_memory(error);
    uint32_t group = flows->count > TRACE_TRAFFIC_FLOWS ? TRACE_TRAFFIC_GROUP : 1;
    if (group > 1 && !collect_flows(writer, chip, group))
        return fail_memory(error);
    if (flows->count == 0)
        return true;
    put_labelled(out, ",\"traffic\":{\"group\":", group);
    for (unsigned slot = 0; slot < TRACE_TRAFFIC_SLOTS; slot++) {
        if (same_flows(flows, &chip->patterns[slot])) {
            put_labelled(out, ",\"slot\":", slot);
            buffer_puts(out, "}");
            return true;
        }
    }
    flow_list *pattern = &chip->patterns[chip->next_slot];
    if (!ARRAY_RESERVE(*pattern, flows->count))
        return fail_memory(error);
    pattern->count = flows->count;
    memcpy(pattern->items, flows->items, flows->count * sizeof *flows->items);
    put_labelled(out, ",\"slot\":", chip->next_slot);
    chip->next_slot = (chip->next_slot + 1) % TRACE_TRAFFIC_SLOTS;
    for (size_t at = 0; at < flows->count; at++) {
        const struct trace_flow *flow = &flows->items[at];
        buffer_puts(out, at ? "," : ",\"flows\":[");
        put_numbers(out, (const uint64_t[]){flow->from, flow->to, flow->bytes}, 3);
    }
    buffer_puts(out, "]}");
    return true;
}

void write_messages(const struct trace_writer *writer, const struct traced_chip *chip,
                    struct buffer *out) {
    buffer_puts(out, ",\"messages\":[");
    for (size_t index = 0; index < chip->tile_count; index++) {
        const struct traced_tile *traced = &chip->tiles[index];
        uint32_t first_tile = traced->program->tile - traced->tile->logical;
        for (size_t at = 0; at < traced->message_count; at++) {
            const struct sim_message *message = &traced->messages[at];
            uint64_t start = writer->origin + message->start;
            uint32_t from = first_tile + message->sender;
            if (!(traced->is_chosen || trace_filter_has_tile(&writer->filter, from)) ||
                !trace_filter_overlaps(&writer->filter, start, start + message->cycles))
                continue;
            put_separator(out);
            put_labelled(out, "{\"from\":", from);
            put_labelled(out, ",\"to\":", traced->program->tile);
            put_labelled(out, ",\"sent\":", start - sim_message_flight(traced->tile, message));
            put_labelled(out, ",\"start\":", start);
            put_labelled(out, ",\"end\":", start + message->cycles);
            put_labelled(out, ",\"bytes\":", message->bytes);
            put_labelled(out, ",\"address\":", message->address);
            buffer_puts(out, "}");
        }
    }
    buffer_puts(out, "]");
}
