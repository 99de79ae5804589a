/* What the operations share: their codelets, their edges and the dealing out of work. */
#pragma once

#include "sim/events.h"
#include "src/graph/operation.h"
#include "src/ops/ops.h"
#include "src/toolchain/builder/code.h"

enum {
    MAX_REPEAT_COUNT = 0xffff /* of one rpt loop */
};

/* Empty code for the graph's target. */
struct code kernel_code(const struct graph *graph, enum isa_context context);

/* The codelet that starts at the first word of `code`, made once for each graph. `stem` starts its
 * symbol. Frees the code, and leaves its mistakes in the graph. */
const struct codelet *kernel_from_code(struct graph *graph, const char *stem,
                                       ipusim_vertex_kind kind, struct code *code);

/* The same for a hand-written kernel: `body` includes a file of src/ops/asm and calls its macro. */
const struct codelet *kernel_codelet(struct graph *graph, const char *stem, ipusim_vertex_kind kind,
                                     const char *body);

/* kernel_codelet for a macro of asm/STEM.s that all workers run. The format gives its call. */
__attribute__((format(printf, 3, 4))) const struct codelet *
kernel_macro(struct graph *graph, const char *stem, const char *format, ...);

/* A copy that lives as long as the graph. */
const void *graph_keep(struct graph *graph, const void *bytes, size_t size);

/* Keeps a plan with the tensor that was laid out for it, for the operation that meets the tensor
 * later. `kind` is any address that is unique to the plan's type. */
void layout_note(const struct tensor *tensor, const void *kind, const void *plan, size_t size);
const void *layout_noted(const struct tensor *tensor, const void *kind);

/* A vertex whose state starts as a copy of `state`. */
struct vertex *kernel_vertex(struct compute_set *set, const struct codelet *codelet, unsigned tile,
                             const void *state, size_t size);

/* Operands that a kernel reads in 64-bit words, or writes in whole 32-bit ones. */
#define KERNEL_INPUT(at) (&(struct edge){.offset = (at), .direction = EDGE_IN, .alignment = 8})
#define KERNEL_OUTPUT(at)                                                                          \
    (&(struct edge){.offset = (at), .direction = EDGE_OUT, .alignment = 8, .granule = 4})
/* One that it reads element by element. */
#define KERNEL_ELEMENTS(at) (&(struct edge){.offset = (at), .direction = EDGE_IN})

/* Refuses, by its name, a type for which there are no kernels yet: 64-bit ones and FP8. */
bool operation_check_type(struct graph *graph, ipusim_type type);

/* Whether there is an operand to build on. Maps whatever of it has no tile. */
bool operand_prepare(const struct tensor *operand);
/* The same for an operation that takes every type. */
bool operand_map(const struct tensor *operand);

/* Appends `steps` under a name, and gives the result; null if anything has failed. */
const struct tensor *operation_finish(struct program *program, const struct program *steps,
                                      const char *name, const struct tensor *result);

/* The same for an operation that has a gradient. */
const struct tensor *operation_record(struct program *program, const struct program *steps,
                                      const char *name, struct operation operation);

/* A new variable, mapped linearly, that `steps` fills with a value of its type. */
const struct tensor *operation_fill(struct program *steps, struct graph *graph, ipusim_type type,
                                    unsigned rank, const uint64_t *shape, double value);

/* Refuses what is larger than all the tiles' SRAM, before any time is spent on it. */
bool check_room(struct graph *graph, const char *what, const char *name, uint64_t bytes);
uint64_t shape_bytes(const struct shape *shape, ipusim_type type); /* never wraps */

/* Each fails the graph, with the operation's name, if the answer is no. */
bool operand_fits(const struct tensor *x, const char *operation);
bool operand_has_axis(const struct tensor *x, unsigned axis, const char *operation);
bool operand_is_floating(const struct tensor *x, const char *operation); /* float or half */
bool operand_is_number(const struct tensor *x, const char *operation);   /* not FP8 or double */

/* Gives a variable an initial value, so it shares its memory with no other. */
void tensor_start_as_zeros(const struct tensor *variable);
/* A view with zeros after its end, so that an axis has this length. */
const struct tensor *tensor_padded(const struct tensor *x, unsigned axis, uint64_t length);
/* A view in which one axis has moved to another place. */
const struct tensor *tensor_move_axis(const struct tensor *x, unsigned from, unsigned to);
#define RESHAPE(tensor, ...)                                                                       \
    tensor_reshape(tensor, COUNT_OF(((uint64_t[]){__VA_ARGS__})), (uint64_t[]){__VA_ARGS__})
#define SHUFFLE(tensor, ...) tensor_shuffle(tensor, (unsigned[]){__VA_ARGS__})
#define VARIABLE(graph, type, name, ...)                                                           \
    graph_add_variable(graph, type, COUNT_OF(((uint64_t[]){__VA_ARGS__})),                         \
                       (uint64_t[]){__VA_ARGS__}, name)

struct shape shape_of(const struct tensor *tensor, unsigned leading_axes);
const char *shape_text(struct graph *graph, const struct shape *shape);

/* A rectangle of the last two axes. */
const struct tensor *tensor_block(const struct tensor *tensor, uint64_t row, uint64_t rows,
                                  uint64_t column, uint64_t columns);

/* The length of the part that starts at `begin`, which may lie past the end. */
static inline uint64_t part_length(uint64_t total, uint64_t begin, uint64_t step) {
    return begin < total ? min_u64(step, total - begin) : 0;
}

/* Spreads `count` jobs over the tiles, in order. */
static inline unsigned tile_for_job(const struct graph *graph, uint64_t job, uint64_t count) {
    return (unsigned)(job * graph_tile_count(graph) / count);
}

/* The bits of a value of this type; those of an integer are extended to 32. */
uint32_t type_encode(ipusim_type type, double value);
void type_range(ipusim_type type, double *least, double *most);
/* The unsigned integer type with elements of the same size. */
ipusim_type type_of_bits(ipusim_type type);
/* The instruction that loads one element into an $m register. */
enum isa_op type_integer_load(ipusim_type type);
