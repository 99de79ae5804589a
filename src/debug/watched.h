/* A tile under the checks. Each check has a file and a part of this state. A tile's events come
 * from one thread at a time, but different tiles' come at once. */
#pragma once

#include "src/debug/findings.h"
#include "src/debug/flow.h"

enum { PAGE_WORDS = 256, PAGE_BYTES = 4 * PAGE_WORDS };

struct watched {
    struct sim_observer observer;
    struct checker *checker;
    const struct tile_program *program;
    const struct sim_tile *tile;
    struct findings findings, warnings;

    struct shadow *shadow;
    struct races *races;
    struct stacks *stacks;
    struct rows *rows;
    struct bounds *bounds;
    uint64_t judged_layouts[61]; /* instructions, with the elements of their accesses */
};

/* A tile of the same chip, by its number there; null if it has no program. */
struct watched *watched_neighbour(const struct watched *watched, unsigned logical);

static inline size_t watched_page_count(const struct watched *watched) {
    return watched->tile->target->memory_bytes / PAGE_BYTES;
}

static inline struct culprit culprit_of(const struct watched *watched,
                                        const struct sim_issue *issue) {
    return (struct culprit){watched->program->tile, issue->pc, issue->context};
}

static inline const uint32_t *m_registers(const struct sim_tile *tile, unsigned context) {
    return context < SIM_MAX_WORKERS ? tile->workers[context].m : tile->supervisor.m;
}

/* The blocks of the vertex that a worker runs; none unless its class was declared. */
static inline const struct vertex_block *watched_vertex(const struct watched *watched,
                                                        unsigned context, size_t *count) {
    uint32_t state =
        context == SIM_SUPERVISOR ? 0 : watched->tile->workers[context].m[ISA_M_VERTEX_BASE];
    return tile_program_vertex(watched->program, state, count);
}

/* bounds.c */
struct bounds *bounds_create(void);
void bounds_reset(struct bounds *bounds);
void bounds_issue(struct watched *watched, const struct sim_issue *issue, const struct flow *flow);

/* conflicts.c */
void conflicts_issue(struct watched *watched, const struct sim_issue *issue);

/* divergence.c: for one chip's tiles, as a barrier releases. */
void divergence_judge(struct watched *tiles, size_t count, uint64_t cycle);

/* uninitialised.c */
struct shadow *shadow_create(const struct watched *watched);
void shadow_destroy(struct shadow *shadow);
void shadow_reset(struct watched *watched);
void shadow_issue(struct watched *watched, const struct sim_issue *issue, const struct flow *flow);
void shadow_define(struct watched *watched, uint32_t address, uint32_t size);
void shadow_send(struct watched *watched, uint64_t cycle, struct sim_access read);
void shadow_receive(struct watched *watched, struct sim_access write, unsigned sender,
                    uint64_t sent_in);
void shadow_forget_sends(struct watched *watched, uint64_t release);
/* `output` is null for a stream. */
void shadow_check_output(struct watched *watched, const char *output, uint32_t address,
                         uint32_t size, uint64_t cycle);

/* races.c */
struct races *races_create(const struct watched *watched);
void races_destroy(struct races *races);
void races_reset(struct races *races);
void races_issue(struct watched *watched, const struct sim_issue *issue, const struct flow *flow);

/* stacks.c */
struct stacks *stacks_create(void);
void stacks_reset(struct stacks *stacks);
void stacks_issue(struct watched *watched, const struct sim_issue *issue, const struct flow *flow);
/* A store that overflows into the element of the code faults, and is never seen to issue. */
void stacks_check_fault(struct watched *watched);

/* rows.c */
struct rows *rows_create(void);
void rows_destroy(struct rows *rows);
void rows_reset(struct rows *rows);
void rows_issue(struct watched *watched, const struct sim_issue *issue);
/* The supervisor's latest instruction, which lasts while it sends or delays. */
uint32_t rows_latest_pc(const struct rows *rows);
void rows_send(struct watched *watched, uint64_t cycle, struct sim_access read, unsigned sctl);
void rows_control(struct watched *watched, uint64_t cycle, unsigned control, uint32_t value);
/* Tiles that sit a barrier out may be in the middle of their rows as it releases. */
bool rows_are_under_way(const struct watched *tiles, size_t count, uint64_t cycle);
/* Judges the rows that one chip's tiles have run since the last call. */
void rows_judge(struct watched *tiles, size_t count, uint64_t cycle);
