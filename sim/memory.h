/* The address map of a tile's SRAM. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SIM_MEMORY_BASE = 0x4c000,  /* region 0: executable, not interleaved */
    SIM_REGION1_BASE = 0x80000, /* region 1: interleaved, up to the target's memory.bytes */
    SIM_REGION0_BYTES = SIM_REGION1_BASE - SIM_MEMORY_BASE,
    SIM_ELEMENT_BYTES = 16384,
    SIM_REGION0_ELEMENTS = SIM_REGION0_BYTES / SIM_ELEMENT_BYTES,
    /* How far past its PC a context fetches. Its data must be in another element. */
    SIM_WORKER_FETCH_AHEAD = 16,
    SIM_SUPERVISOR_FETCH_AHEAD = 64,
    /* A supervisor that branches here halts its tile. It is outside the SRAM. */
    SIM_HALT_ADDRESS = 0x4a170
};

static inline unsigned sim_element(uint32_t address) {
    if (address < SIM_REGION1_BASE)
        return (address - SIM_MEMORY_BASE) / SIM_ELEMENT_BYTES;
    unsigned pair = (address - SIM_REGION1_BASE) / (2 * SIM_ELEMENT_BYTES);
    return SIM_REGION0_ELEMENTS + 2 * pair + ((address >> 3) & 1);
}

/* The bits that a CSR keeps of an address: 20, unless the target has memory that needs one more. */
static inline uint32_t sim_address_mask(uint64_t memory_bytes) {
    return SIM_MEMORY_BASE + memory_bytes > 0x100000 ? 0x1fffff : 0xfffff;
}

static inline bool sim_is_executable(uint32_t address) {
    return address - SIM_MEMORY_BASE < SIM_REGION0_BYTES && address % 4 == 0;
}
