/* Graphs: tensors, their tiles, vertices, streams and control programs.
 *
 * Every handle made from a graph keeps the graph alive, and any thread may call. Names and data are
 * copied. A debug name may be null. Sizes and indices count elements, in C order. */
#ifndef IPUSIM_GRAPH_H
#define IPUSIM_GRAPH_H

#include "ipusim/device.h"

typedef struct ipusim_graph ipusim_graph;
typedef struct ipusim_tensor ipusim_tensor;
typedef struct ipusim_compute_set ipusim_compute_set;
typedef struct ipusim_vertex ipusim_vertex;
typedef struct ipusim_stream ipusim_stream; /* a host FIFO or a remote buffer */
typedef struct ipusim_program ipusim_program;

typedef int32_t ipusim_type;
enum {
    IPUSIM_FLOAT = 0,
    IPUSIM_HALF = 1,
    IPUSIM_INT32 = 2,
    IPUSIM_UINT32 = 3,
    IPUSIM_INT8 = 4,
    IPUSIM_UINT8 = 5,
    IPUSIM_INT16 = 6,
    IPUSIM_UINT16 = 7,
    IPUSIM_BOOL = 8, /* one byte: 0 or 1 */
    /* docs/operations.md says which built-in operations take the next four. */
    IPUSIM_INT64 = 9,
    IPUSIM_UINT64 = 10,
    IPUSIM_FP8_143 = 11, /* bits of sign, exponent and fraction; to the host, a uint8 */
    IPUSIM_FP8_152 = 12,
    IPUSIM_DOUBLE = 13 /* on the host only: a graph refuses it */
};

#define IPUSIM_MAX_RANK 12

/* The bytes of an element, and its name (NumPy's, where it has one); 0 and "" for what is not a
 * type. */
IPUSIM_API uint32_t ipusim_type_size(ipusim_type type);
IPUSIM_API const char *ipusim_type_name(ipusim_type type);

/* An empty graph for devices like this one. */
IPUSIM_API ipusim_status ipusim_graph_create(const ipusim_device *device, ipusim_graph **graph,
                                             ipusim_error **error);

/* ---- Variables. One that is read before it is written starts as zeros. ---- */

IPUSIM_API ipusim_status ipusim_graph_add_variable(ipusim_graph *graph, ipusim_type type,
                                                   const uint64_t *shape, uint32_t rank,
                                                   const char *name, ipusim_tensor **tensor,
                                                   ipusim_error **error);
/* `data` holds every element, or one that fills the tensor. A constant needs no mapping. */
IPUSIM_API ipusim_status ipusim_graph_add_constant(ipusim_graph *graph, ipusim_type type,
                                                   const uint64_t *shape, uint32_t rank,
                                                   const void *data, uint64_t bytes,
                                                   const char *name, ipusim_tensor **tensor,
                                                   ipusim_error **error);
/* A new variable with the tensor's shape and mapping. */
IPUSIM_API ipusim_status ipusim_tensor_clone(const ipusim_tensor *tensor, ipusim_type type,
                                             const char *name, ipusim_tensor **clone,
                                             ipusim_error **error);
/* What the elements hold after a load. */
IPUSIM_API ipusim_status ipusim_tensor_set_initial_value(const ipusim_tensor *tensor,
                                                         const void *data, uint64_t bytes,
                                                         ipusim_error **error);
/* Names a tensor for ipusim_engine_read_tensor or ipusim_engine_write_tensor. */
IPUSIM_API ipusim_status ipusim_tensor_create_host_read(const ipusim_tensor *tensor,
                                                        const char *name, ipusim_error **error);
IPUSIM_API ipusim_status ipusim_tensor_create_host_write(const ipusim_tensor *tensor,
                                                         const char *name, ipusim_error **error);

/* ---- Views, which share their variables' storage ---- */

/* `shape` has room for IPUSIM_MAX_RANK entries. Any of the four results may be null. */
IPUSIM_API ipusim_status ipusim_tensor_describe(const ipusim_tensor *tensor, ipusim_type *type,
                                                uint32_t *rank, uint64_t *shape, uint64_t *elements,
                                                ipusim_error **error);
/* Entry `index` of a dimension, without that dimension. */
IPUSIM_API ipusim_status ipusim_tensor_index(const ipusim_tensor *tensor, uint32_t dimension,
                                             uint64_t index, ipusim_tensor **view,
                                             ipusim_error **error);
/* Entries begin, begin + step, ... before `end`. */
IPUSIM_API ipusim_status ipusim_tensor_slice(const ipusim_tensor *tensor, uint32_t dimension,
                                             uint64_t begin, uint64_t end, uint64_t step,
                                             ipusim_tensor **view, ipusim_error **error);
/* The entries of a dimension, last first. */
IPUSIM_API ipusim_status ipusim_tensor_reverse(const ipusim_tensor *tensor, uint32_t dimension,
                                               ipusim_tensor **view, ipusim_error **error);
/* The same elements in the same order, in another shape. */
IPUSIM_API ipusim_status ipusim_tensor_reshape(const ipusim_tensor *tensor, const uint64_t *shape,
                                               uint32_t rank, ipusim_tensor **view,
                                               ipusim_error **error);
/* Dimension i of the view is dimension order[i] of the tensor. A null order reverses them. */
IPUSIM_API ipusim_status ipusim_tensor_transpose(const ipusim_tensor *tensor, const uint32_t *order,
                                                 uint32_t rank, ipusim_tensor **view,
                                                 ipusim_error **error);
/* Repeats dimensions of size 1, and adds leading ones, as NumPy does. */
IPUSIM_API ipusim_status ipusim_tensor_broadcast(const ipusim_tensor *tensor, const uint64_t *shape,
                                                 uint32_t rank, ipusim_tensor **view,
                                                 ipusim_error **error);
/* Joins tensors that differ only in this dimension. */
IPUSIM_API ipusim_status ipusim_tensor_concat(ipusim_tensor *const *tensors, uint32_t count,
                                              uint32_t dimension, ipusim_tensor **view,
                                              ipusim_error **error);
/* The same bits as another type of the same size. */
IPUSIM_API ipusim_status ipusim_tensor_reinterpret(const ipusim_tensor *tensor, ipusim_type type,
                                                   ipusim_tensor **view, ipusim_error **error);

/* ---- Tile mappings. A later mapping replaces an earlier one. ---- */

#define IPUSIM_UNMAPPED 0xffffffffU

/* Puts every element on one tile. */
IPUSIM_API ipusim_status ipusim_tensor_set_tile(const ipusim_tensor *tensor, uint32_t tile,
                                                ipusim_error **error);
/* Spreads the elements evenly, in multiples of `grain` and at least `least_per_tile` to a tile.
 * With 0 these are 8 and 128 bytes' worth. */
IPUSIM_API ipusim_status ipusim_tensor_map_linearly(const ipusim_tensor *tensor,
                                                    uint64_t least_per_tile, uint64_t grain,
                                                    ipusim_error **error);
/* Stores the number of stretches of elements that share a tile in *count, and the first `capacity`
 * of them in `triples` as begin, end and tile (or IPUSIM_UNMAPPED). */
IPUSIM_API ipusim_status ipusim_tensor_get_mapping(const ipusim_tensor *tensor, uint64_t *triples,
                                                   uint64_t capacity, uint64_t *count,
                                                   ipusim_error **error);

/* ---- Codelets, compute sets and vertices ---- */

typedef int32_t ipusim_vertex_kind;
enum {
    IPUSIM_WORKER_VERTEX = 0,    /* one worker, with the state at $mvertex_base */
    IPUSIM_MULTI_VERTEX = 1,     /* all six workers, with the same state */
    IPUSIM_SUPERVISOR_VERTEX = 2 /* called with the state in $m0; returns to $lr */
};

/* Adds tile code: C, C++, LLVM IR, assembly, an ELF object or a .gp file. The vertex classes
 * that it describes are declared too. */
IPUSIM_API ipusim_status ipusim_graph_add_codelets(ipusim_graph *graph, const char *path,
                                                   ipusim_error **error);
/* The same from text. It is assembly, and not preprocessed, unless `name` ends in .c, .cpp or .ll.
 */
IPUSIM_API ipusim_status ipusim_graph_add_codelet_source(ipusim_graph *graph, const char *name,
                                                         const char *text, ipusim_error **error);
/* Declares a vertex class whose code starts at the global symbol `entry` (null for `name`).
 * `fields` lays out its state, as in "in float x[]; out float y[] align(8); float scale";
 * docs/vertices.md has the grammar. */
IPUSIM_API ipusim_status ipusim_graph_declare_codelet(ipusim_graph *graph, const char *name,
                                                      ipusim_vertex_kind kind, const char *entry,
                                                      const char *fields, ipusim_error **error);

/* Declares the classes of a text in the format "ipusim-vertices/1". */
IPUSIM_API ipusim_status ipusim_graph_declare_codelets(ipusim_graph *graph, const char *text,
                                                       ipusim_error **error);
/* Writes a declared class in that format, or all of them if `codelet` is null. */
IPUSIM_API ipusim_status ipusim_graph_describe_codelets(const ipusim_graph *graph,
                                                        const char *codelet, ipusim_text **text,
                                                        ipusim_error **error);

typedef int32_t ipusim_field_access;
enum {
    IPUSIM_FIELD_VALUE = 0,
    IPUSIM_FIELD_INPUT = 1,
    IPUSIM_FIELD_OUTPUT = 2,
    IPUSIM_FIELD_IN_OUT = 3
};

/* The caller sets `size` to the struct's. The strings last as long as the graph. */
typedef struct ipusim_field_info {
    uint32_t size;
    ipusim_field_access access;
    const char *name;
    const char *type_name;    /* as C++ writes it, such as "Input<Vector<float>>" */
    const char *element_name; /* such as "unsigned short"; "" for a struct */
    ipusim_type element_type; /* -1 for a struct */
    uint32_t element_bytes;
    uint32_t rank;   /* the number of indices that lead to an element */
    uint32_t offset; /* in the state */
} ipusim_field_info;

/* A class's fields are numbered from 0, in the order of their declaration. */
IPUSIM_API ipusim_status ipusim_graph_codelet_field_count(const ipusim_graph *graph,
                                                          const char *codelet, uint32_t *count,
                                                          ipusim_error **error);
IPUSIM_API ipusim_status ipusim_graph_codelet_field(const ipusim_graph *graph, const char *codelet,
                                                    uint32_t index, ipusim_field_info *info,
                                                    ipusim_error **error);
/* The greatest size that a field's layout allows in one dimension, where 0 is the outermost. */
IPUSIM_API ipusim_status ipusim_graph_codelet_field_max_size(const ipusim_graph *graph,
                                                             const char *codelet, const char *field,
                                                             uint32_t dimension, uint64_t *size,
                                                             ipusim_error **error);

/* Vertices that run side by side, so none may write what another uses. */
IPUSIM_API ipusim_status ipusim_graph_add_compute_set(ipusim_graph *graph, const char *name,
                                                      ipusim_compute_set **set,
                                                      ipusim_error **error);
/* Adds a vertex of a declared class on a tile, or on IPUSIM_UNMAPPED until ipusim_vertex_set_tile.
 */
IPUSIM_API ipusim_status ipusim_compute_set_add_vertex(ipusim_compute_set *set, const char *codelet,
                                                       uint32_t tile, ipusim_vertex **vertex,
                                                       ipusim_error **error);
/* Any view will do: what is not contiguous on the vertex's tile is gathered and scattered. */
IPUSIM_API ipusim_status ipusim_vertex_connect(ipusim_vertex *vertex, const char *field,
                                               const ipusim_tensor *tensor, ipusim_error **error);
/* Sets a field that holds a value, whose size `bytes` must be, or a whole vector of values. */
IPUSIM_API ipusim_status ipusim_vertex_set_value(ipusim_vertex *vertex, const char *field,
                                                 const void *data, uint64_t bytes,
                                                 ipusim_error **error);

/* These act on a part of a field, such as x[2], which `count` indices name. A vector whose size has
 * not been set grows to take an index. */
IPUSIM_API ipusim_status ipusim_vertex_connect_at(ipusim_vertex *vertex, const char *field,
                                                  const uint64_t *indices, uint32_t count,
                                                  const ipusim_tensor *tensor,
                                                  ipusim_error **error);
IPUSIM_API ipusim_status ipusim_vertex_set_value_at(ipusim_vertex *vertex, const char *field,
                                                    const uint64_t *indices, uint32_t count,
                                                    const void *data, uint64_t bytes,
                                                    ipusim_error **error);
/* Fixes a vector's size. New values are zeros, and new rows are yet to be connected. */
IPUSIM_API ipusim_status ipusim_vertex_set_size(ipusim_vertex *vertex, const char *field,
                                                const uint64_t *indices, uint32_t count,
                                                uint64_t size, ipusim_error **error);

/* ---- Streams ---- */

typedef int32_t ipusim_direction;
enum { IPUSIM_HOST_TO_DEVICE = 0, IPUSIM_DEVICE_TO_HOST = 1 };

/* Each copy moves `elements`. */
IPUSIM_API ipusim_status ipusim_graph_add_fifo(ipusim_graph *graph, const char *name,
                                               ipusim_direction direction, ipusim_type type,
                                               uint64_t elements, ipusim_stream **stream,
                                               ipusim_error **error);
/* `repeats` entries of `elements` each in streaming memory, zeros at first. */
IPUSIM_API ipusim_status ipusim_graph_add_remote_buffer(ipusim_graph *graph, const char *name,
                                                        ipusim_type type, uint64_t elements,
                                                        uint64_t repeats, ipusim_stream **stream,
                                                        ipusim_error **error);

/* ---- Programs. A program is a sequence; the other calls each append a step to one. A program
 * given as a body is taken as it stands: steps appended to it later are not seen. ---- */

IPUSIM_API ipusim_status ipusim_program_create(ipusim_graph *graph, ipusim_program **program,
                                               ipusim_error **error);
/* Appends the steps of `body`. With a name, the trace shows them under it. */
IPUSIM_API ipusim_status ipusim_program_sequence(ipusim_program *program,
                                                 const ipusim_program *body, const char *name,
                                                 ipusim_error **error);
/* Runs every vertex of the set. */
IPUSIM_API ipusim_status ipusim_program_execute(ipusim_program *program,
                                                const ipusim_compute_set *set,
                                                ipusim_error **error);
/* The two have the same type and number of elements, and may overlap. */
IPUSIM_API ipusim_status ipusim_program_copy(ipusim_program *program, const ipusim_tensor *from,
                                             const ipusim_tensor *to, ipusim_error **error);
/* `index` is null, or a 32-bit integer scalar that picks the repeat of a remote buffer. */
IPUSIM_API ipusim_status ipusim_program_copy_in(ipusim_program *program, const ipusim_stream *from,
                                                const ipusim_tensor *to, const ipusim_tensor *index,
                                                ipusim_error **error);
IPUSIM_API ipusim_status ipusim_program_copy_out(ipusim_program *program, const ipusim_tensor *from,
                                                 const ipusim_stream *to,
                                                 const ipusim_tensor *index, ipusim_error **error);
/* Runs `body` `count` times. */
IPUSIM_API ipusim_status ipusim_program_repeat(ipusim_program *program, uint32_t count,
                                               const ipusim_program *body, ipusim_error **error);
/* Runs `condition` (which may be null), then stops if the predicate is zero, or else runs `body`
 * and starts again. A predicate is one bool or integer. */
IPUSIM_API ipusim_status ipusim_program_repeat_while(ipusim_program *program,
                                                     const ipusim_program *condition,
                                                     const ipusim_tensor *predicate,
                                                     const ipusim_program *body,
                                                     ipusim_error **error);
/* Either branch may be null. */
IPUSIM_API ipusim_status ipusim_program_if(ipusim_program *program, const ipusim_tensor *predicate,
                                           const ipusim_program *then_body,
                                           const ipusim_program *else_body, ipusim_error **error);
/* As ipusim_program_sequence, but all calls of one body share its code. */
IPUSIM_API ipusim_status ipusim_program_call(ipusim_program *program, const ipusim_program *body,
                                             ipusim_error **error);

typedef int32_t ipusim_sync;
enum { IPUSIM_SYNC_INTERNAL = 0, IPUSIM_SYNC_EXTERNAL = 1, IPUSIM_SYNC_GLOBAL = 2 };

/* A barrier of each chip's tiles, or of all chips and the host. */
IPUSIM_API ipusim_status ipusim_program_sync(ipusim_program *program, ipusim_sync kind,
                                             ipusim_error **error);
/* Sends the tensor to the host, which formats it: see ipusim_engine_set_printer. */
IPUSIM_API ipusim_status ipusim_program_print_tensor(ipusim_program *program, const char *title,
                                                     const ipusim_tensor *tensor,
                                                     ipusim_error **error);

#endif
