/* The linked objects' functions, their frames and who calls whom. It is built once for all images,
 * since the depth of a function's direct calls is the same in each. */
#pragma once

#include "src/toolchain/link/link_state.h"

enum {
    NO_FUNCTION = -1,
    /* What recursion gets beyond one frame for each function in the cycle. */
    RECURSION_ALLOWANCE_BYTES = 1024
};

/* The code from a function symbol, a global symbol or a stack record, up to the next. */
struct link_function {
    uint32_t section, offset;
    const char *name;
    uint32_t frame;
    bool has_record;
    bool frame_covers_callees;
    uint32_t first_call, end_call;

    /* These take in all that it calls. */
    uint64_t depth;
    uint32_t hungriest; /* the function with the largest frame in the deepest chain */
    bool jumps_indirectly;
};

struct link_call {
    uint32_t caller, callee;
    bool returns; /* a call, as opposed to a branch */
};

struct call_graph {
    ARRAY(struct link_function) functions; /* by section and offset */
    ARRAY(struct link_call) calls;         /* by caller */
};

/* Sets linker.calls, unless no object has stack records. */
bool call_graph_build(struct linker *linker);
void call_graph_free(struct call_graph *graph);

/* The function that holds a place in a section, or NO_FUNCTION. The section may be null. */
int32_t call_graph_find(const struct linker *linker, const struct link_section *section,
                        uint32_t offset);
bool call_graph_add_call(struct linker *linker, int32_t caller, int32_t callee, bool returns);

/* Whether the relocation is the target of a call or a branch. */
static inline bool is_direct_jump(const struct object_section *section,
                                  const struct object_relocation *relocation) {
    return section->flags & SECTION_CODE && relocation->type == RELOCATION_19_S2;
}

/* stack_records.c */
bool is_stack_record_section(const struct object_section *section);
/* The place that a relocation of `.stack_sizes` names in its own object; null if it is not code. */
const struct link_section *stack_record_place(const struct linker *linker, uint32_t object,
                                              const struct object_relocation *relocation,
                                              uint32_t *offset);
/* Gives the functions their frames, and adds the calls that are declared. */
bool stack_records_read(struct linker *linker, const struct link_section *records);
