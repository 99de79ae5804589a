/* The values that a debugger's expressions work on: C variables, the fields of a vertex, symbols,
 * registers, and what is computed from them. */
#pragma once

#include "src/executable/backtrace.h"
#include "src/toolchain/vertex/class.h"

/* Where an expression is evaluated. */
struct scope {
    const struct tile_program *program;
    const struct sim_tile *tile;
    unsigned context;
    uint64_t cycle;
    struct frame frame;
    const struct dwarf_reader *reader;
    const struct vertex_classes *classes;
    bool is_trial; /* only names and types are checked, and all data reads as zero */
    struct error *error;
};

enum value_shape { VALUE_SCALAR, VALUE_POINTER, VALUE_ARRAY, VALUE_RECORD };
enum { VALUE_HELD_BYTES = 32 };

struct value {
    enum value_shape shape;
    ipusim_type dtype; /* of a scalar, or of the elements of a symbol */
    bool is_untyped;   /* only words: a symbol of assembly, or a register */
    bool is_literal;
    uint32_t bytes;
    uint32_t count; /* of an array */

    bool is_in_memory;
    uint32_t address;
    uint8_t held[VALUE_HELD_BYTES];
    uint32_t held_known; /* a bit for each byte; the compiler may have dropped the rest */
    int home;            /* the register that holds it, plus 1; or 0 */

    /* At most one of these describes it further. */
    bool has_c_type;
    Dwarf_Die c_type;   /* without qualifiers or typedefs */
    unsigned dimension; /* of an array type: how many have been indexed */
    const struct field_type *field;
};

struct number {
    bool is_real;
    int64_t integer;
    double real;
};

/* value.c. Those that give false have set the scope's error. */
struct value value_in_memory(ipusim_type dtype, uint32_t address);
struct value value_held(ipusim_type dtype, uint64_t bits);
struct value value_of_number(struct number number);
/* Gives `part` the storage of the bytes at an offset in `whole`. */
void value_place_within(struct value *part, const struct value *whole, uint32_t offset);
bool value_is_known(const struct value *value);
bool value_read(const struct scope *scope, const struct value *value, void *bytes, uint32_t size);
/* A symbol stands for its first word, and any other array for its address. */
bool value_number(const struct scope *scope, const struct value *value, struct number *number);
/* Of an array, or of what a pointer points into. */
bool value_element(const struct scope *scope, const struct value *value, int64_t index,
                   struct value *element);
void value_print(const struct scope *scope, const struct value *value, struct buffer *text);

/* c_types.c */
/* Gives the value, whose storage stays, the type that an entry has. */
void c_give_type(struct value *value, Dwarf_Die *typed);
/* All but its storage. False for a pointer to nothing known. */
bool c_element_type(const struct value *value, struct value *element);
/* Stops when the visitor gives false. Members of base classes and unnamed members are included. */
typedef bool value_visitor(void *user, const char *name, const struct value *value);
bool c_visit_members(const struct scope *scope, const struct value *record, value_visitor *visit,
                     void *user);
bool c_find_member(const struct scope *scope, const struct value *record, const char *name,
                   struct value *member);
const char *c_enumerator(const struct value *value, int64_t number); /* or null */

/* c_variables.c. A search gives false, with no error, if there is no such variable. */
bool c_visit_locals(const struct scope *scope, value_visitor *visit, void *user);
bool c_find_local(const struct scope *scope, const char *name, struct value *value);
bool c_find_global(const struct scope *scope, const char *name, struct value *value);
/* Whether the function stores its parameters before its first line, as it does at -O0. */
bool c_has_prologue(Dwarf_Die *function);

/* vertex_fields.c, for the vertex that the context runs. */
const struct vertex_class *vertex_in_scope(const struct scope *scope, uint32_t *state);
struct value vertex_field_value(const struct scope *scope, const struct field_type *type,
                                uint32_t address);
bool vertex_find_field(const struct scope *scope, const char *name, struct value *value);

/* expression.c */
/* A local variable, a field of the vertex, a member of `this` or a global variable. */
bool scope_find_variable(const struct scope *scope, const char *name, struct value *value);
bool evaluate(const struct scope *scope, const char *text, struct value *value);
bool evaluate_condition(const struct scope *scope, const char *text, bool *holds);
