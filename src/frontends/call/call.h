/* What the parts of a call share. */
#pragma once

#include <jansson.h>

#include "ipusim/call.h"
#include "sim/tile.h"
#include "src/executable/executable.h"
#include "src/support/names.h"
#include "src/toolchain/gp/gp.h"
#include "src/toolchain/source_options.h"
#include "src/toolchain/vertex/binding.h"

enum { CALL_MAX_BUFFERS = 4096, CALL_MAX_VALUES = 200000, CALL_WHOLE = -1 };

enum value_kind { VALUE_INTEGER, VALUE_REAL, VALUE_REFERENCE, VALUE_PAD, VALUE_ALIGN };

struct value_type {
    const char *name;
    enum value_kind kind;
    uint8_t bytes, alignment;
    uint8_t layout; /* of a reference */
    bool is_signed; /* so it is sign-extended in a register */
};

/* One field of a table, or one argument. Its text is evaluated once addresses are known. */
struct call_value {
    const struct value_type *type;
    const char *option; /* for messages */
    struct span text;   /* an expression, or the name of the buffer that has the row */
    struct span count;  /* of a span, where it is given */
    int32_t row;        /* or CALL_WHOLE */
    uint32_t offset;
    /* For a field of a vertex class: this gives the layout, and the binder the count. It lasts
     * only while the call is being created. */
    const struct field_type *reference;
    uint32_t elements;
};

struct value_list {
    ARRAY(struct call_value) values;
    uint32_t bytes;
};

struct call_buffer {
    const char *name;
    struct npy_array array;
    bool is_table; /* its bytes come from `fields` */
    struct value_list fields;

    bool packed, interleaved, in_region0;
    uint32_t fixed_address, alignment, misalignment, row_alignment;
    uint32_t rows;          /* as a field sees them, or 0 for the first dimension */
    uint64_t groups, apart; /* of the field's constraints, as in struct memory_demands */
    int32_t section;
    uint32_t address;
};

/* A block of the vertex, which is a row of a buffer, and whose reference lies in an earlier one. */
struct call_block {
    struct vertex_block block;
    const char *buffer;
    uint32_t row, holder, at;
};

struct ipusim_call {
    struct handle handle;
    ipusim_executable *executable;
    ipusim_engine *engine;
    const char *entry;
    int32_t context;
    ARRAY(struct call_buffer) buffers;
    ARRAY(const char *) shown;

    /* While it is being created. */
    struct error *error;
    ARRAY(struct named_value) names; /* that expressions can use */
    size_t value_count;
    ARRAY(struct call_block) blocks;
};

/* call.c */
extern const struct handle_type call_type;
/* Null after a failure. */
ipusim_call *call_create(const ipusim_call_options *options, const ipusim_run_options *run_options,
                         struct error *error);

/* buffers.c */
const char *call_intern(ipusim_call *call, struct span text);
/* Splits "NAME=REST". */
bool call_split(ipusim_call *call, const char *option, const char *binding, struct span *name,
                const char **rest);
struct call_buffer *call_find_buffer(const ipusim_call *call, struct span name);
struct call_buffer *call_need_buffer(ipusim_call *call, const char *option, struct span name);
/* The pointer lasts until the next buffer is added. */
struct call_buffer *call_add_buffer(ipusim_call *call, struct span name);
bool call_read_buffer(ipusim_call *call, const char *option, const char *binding);
/* The same, into a buffer of this name. */
struct call_buffer *call_read_named_buffer(ipusim_call *call, const char *option, struct span name,
                                           const char *data);
bool call_read_table(ipusim_call *call, const char *binding);
uint32_t buffer_rows(const struct call_buffer *buffer);
uint32_t buffer_row_bytes(const struct call_buffer *buffer);
uint32_t buffer_row_pitch(const struct call_buffer *buffer);
uint32_t buffer_count(const struct call_buffer *buffer); /* of elements, or of a table's fields */
uint32_t buffer_extent(const struct call_buffer *buffer);

/* values.c */
const struct value_type *value_type_named(const char *name);
bool call_parse_values(ipusim_call *call, const char *option, struct span text,
                       struct value_list *list);
bool call_add_value(ipusim_call *call, struct call_value value, struct value_list *list);
bool call_number(ipusim_call *call, const char *option, struct span text, int64_t least,
                 int64_t most, int64_t *number);
bool call_real(ipusim_call *call, const char *option, struct span text, double *real);
bool call_evaluate(ipusim_call *call, const struct call_value *value, uint64_t *bits);
bool call_pack(ipusim_call *call, const struct value_list *list, void *bytes);

/* vertex.c: builds the table "state" from a class's fields. */
bool call_bind_fields(ipusim_call *call, const struct vertex_class *vertex,
                      const char *const *bindings);
/* Once the buffers have addresses. */
bool call_describe_vertex(ipusim_call *call, struct tile_program *program);
bool call_check_constraints(const ipusim_call *call);

/* program.c: links everything into call->executable. */
bool call_build(ipusim_call *call, const ipusim_call_options *options);

/* registers.c */
bool call_set_registers(ipusim_call *call, const ipusim_call_options *options,
                        struct sim_tile *tile);

/* report.c */
struct sim_tile *call_tile(const ipusim_call *call);
bool call_report(const ipusim_call *call, bool as_json, struct buffer *text, struct error *error);
