#include "src/debug/profile.h"

#include <stdlib.h>

#include "src/debug/profile_counts.h"

static struct line_counts *counts_at(struct tile_profile *profile, uint32_t pc) {
    uint32_t word = (pc - SIM_MEMORY_BASE) / 4 % PROFILE_WORDS;
    struct line_counts **page = &profile->pages[word / PROFILE_PAGE_WORDS];
    if (!*page)
        *page = calloc(PROFILE_PAGE_WORDS, sizeof **page);
    return *page ? *page + word % PROFILE_PAGE_WORDS : &profile->lost;
}

/* Whatever time passed since the supervisor's last instruction, and is no stall, it has waited. */
static void count_supervisor(struct tile_profile *profile, const struct sim_summary *issue) {
    struct line_counts *counts = counts_at(profile, issue->pc);
    counts->cycles += 1 + issue->hazard_stall;
    counts->slots += 1 + issue->hazard_stall;
    counts->stalls[SIM_STALL_HAZARD] += issue->hazard_stall;
    if (profile->has_previous) {
        const struct sim_summary *previous = &profile->previous;
        struct line_counts *before = counts_at(profile, previous->pc);
        uint64_t gap = issue->cycle - issue->hazard_stall - previous->cycle - 1;
        uint64_t stall = min_u64(previous->stall_length, gap);
        before->cycles += gap;
        before->slots += stall;
        before->stalls[previous->stall] += stall;
        before->stalls[PROFILE_WAITING] += gap - stall;
    }
    profile->previous = *issue;
    profile->has_previous = true;
}

static void on_summaries(void *user, const struct sim_summary *summaries, size_t count) {
    struct tile_profile *profile = user;
    for (const struct sim_summary *summary = summaries; summary < summaries + count; summary++) {
        struct line_counts *counts = counts_at(profile, summary->pc);
        counts->executions += summary->executions;
        if (summary->is_supervisor) {
            count_supervisor(profile, summary);
        } else {
            uint64_t turns = (uint64_t)summary->executions + summary->stall_length;
            counts->slots += turns;
            counts->cycles += profile->turn_cycles * turns;
            counts->stalls[summary->stall] += profile->turn_cycles * summary->stall_length;
        }
    }
}

static void on_issue(void *user, const struct sim_tile *tile, const struct sim_issue *issue) {
    (void)tile;
    struct sim_summary summary = sim_summary_of(issue);
    on_summaries(user, &summary, 1);
}

struct profile *profile_create(struct simulation *simulation, struct error *error) {
    const ipusim_executable *executable = simulation_executable(simulation);
    struct profile *profile = malloc(sizeof *profile);
    struct tile_profile *tiles = calloc(executable->tiles.count, sizeof *tiles);
    if (!profile || !tiles) {
        free(profile);
        free(tiles);
        fail_memory(error);
        return NULL;
    }
    *profile = (struct profile){executable, tiles};
    for (size_t index = 0; index < executable->tiles.count; index++) {
        tiles[index].observer = (struct sim_observer){.user = &tiles[index],
                                                      .issued = on_issue,
                                                      .is_selective = true,
                                                      .summarised = on_summaries};
        tiles[index].turn_cycles = executable->target.workers;
        machine_tile(simulation_machine(simulation), executable->tiles.items[index].tile)
            ->observer = &tiles[index].observer;
    }
    return profile;
}

void profile_begin_run(struct profile *profile) {
    for (size_t index = 0; index < profile->executable->tiles.count; index++) {
        struct tile_profile *tile = &profile->tiles[index];
        for (size_t page = 0; page < COUNT_OF(tile->pages); page++) {
            free(tile->pages[page]);
            tile->pages[page] = NULL;
        }
        tile->lost.executions = 0;
        tile->has_previous = false;
    }
}

void profile_destroy(struct profile *profile) {
    if (!profile)
        return;
    profile_begin_run(profile);
    free(profile->tiles);
    free(profile);
}
