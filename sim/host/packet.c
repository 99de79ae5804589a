#include "sim/host/packet.h"

#include "sim/memory.h"

enum { TYPE_REQUEST = 0, TYPE_LONG = 1, TYPE_READ = 2, TYPE_TRANSFER = 4 };
enum { REQUEST_LOW_BITS = 24, LONG_UNIT_WORDS = 16, ANSWER_ALIGNMENT = 32 };

/* The last 64 long units. */
static const uint32_t first_command = (1U << 27) - 64;

bool sim_host_decode(uint32_t first, uint32_t second, struct sim_host_header *header) {
    unsigned type = first >> 29;
    if (type == TYPE_REQUEST) {
        *header = (struct sim_host_header){
            .kind = SIM_HOST_REQUEST, .requested = first | (uint64_t)second << REQUEST_LOW_BITS};
        return first >> REQUEST_LOW_BITS == 0;
    }
    bool is_long = type & TYPE_LONG;
    uint32_t unit = is_long ? LONG_UNIT_WORDS : 1;
    uint32_t length = second & 15, place = (second & 0x7fffffff) >> 4;
    *header = (struct sim_host_header){
        .kind = type & TYPE_READ ? SIM_HOST_READ : SIM_HOST_WRITE,
        .physical = first >> 15 & 0x7ff,
        .words = is_long && !length ? SIM_HOST_MAX_WORDS : length * unit,
        .tile_address = SIM_MEMORY_BASE + (first & 0x7fff) * ANSWER_ALIGNMENT,
        .host_address = (uint64_t)place * unit * 4};
    if (header->kind == SIM_HOST_READ && !header->words) {
        header->kind = SIM_HOST_FLUSH;
        header->words = 1;
    } else if (header->kind == SIM_HOST_WRITE && is_long && place >= first_command) {
        header->kind = SIM_HOST_COMMAND;
    }
    return type & TYPE_TRANSFER;
}
