#include "src/debug/value.h"

#include <inttypes.h>

#include "isa/fpu/formats.h"
#include "src/executable/describe.h"
#include "src/support/figures.h"

enum { MOST_ELEMENTS_SHOWN = 32, MOST_SHOWN_IN_ALL = 400, DEEPEST_SHOWN = 8, LONGEST_STRING = 60 };

struct value value_in_memory(ipusim_type dtype, uint32_t address) {
    return (struct value){
        .dtype = dtype, .bytes = type_size(dtype), .is_in_memory = true, .address = address};
}

struct value value_held(ipusim_type dtype, uint64_t bits) {
    struct value value = {.dtype = dtype, .bytes = type_size(dtype), .held_known = UINT32_MAX};
    memcpy(value.held, &bits, sizeof bits);
    return value;
}

struct value value_of_number(struct number number) {
    uint64_t bits = (uint64_t)number.integer;
    if (number.is_real)
        memcpy(&bits, &number.real, sizeof bits);
    return value_held(number.is_real ? IPUSIM_DOUBLE : IPUSIM_INT64, bits);
}

void value_place_within(struct value *part, const struct value *whole, uint32_t offset) {
    part->is_in_memory = whole->is_in_memory;
    part->address = whole->address + offset;
    part->held_known = offset < VALUE_HELD_BYTES ? whole->held_known >> offset : 0;
    if (offset < VALUE_HELD_BYTES)
        memcpy(part->held, whole->held + offset, VALUE_HELD_BYTES - offset);
}

bool value_is_known(const struct value *value) {
    if (value->is_in_memory)
        return true;
    uint64_t needed = (UINT64_C(1) << min_u64(value->bytes, VALUE_HELD_BYTES + 1)) - 1;
    return (value->held_known & needed) == needed;
}

bool value_read(const struct scope *scope, const struct value *value, void *bytes, uint32_t size) {
    memset(bytes, 0, size);
    if (scope->is_trial)
        return true;
    if (!value_is_known(value))
        return fail_argument(scope->error, "the compiler keeps no such value at this instruction; "
                                           "-O0 keeps them all");
    const uint8_t *from =
        value->is_in_memory ? sim_tile_peek(scope->tile, value->address, size) : value->held;
    if (!from)
        return fail_argument(scope->error, "0x%x is outside the tile's memory", value->address);
    memcpy(bytes, from, size);
    return true;
}

static struct number number_of(ipusim_type dtype, uint64_t bits) {
    struct number number = {.is_real = true};
    float single;
    memcpy(&single, &bits, sizeof single);
    memcpy(&number.real, &bits, sizeof bits);
    if (dtype == IPUSIM_FLOAT)
        number.real = single;
    else if (dtype == IPUSIM_HALF)
        number.real = f16_to_float((uint16_t)bits);
    if (dtype == IPUSIM_FLOAT || dtype == IPUSIM_HALF || dtype == IPUSIM_DOUBLE)
        return number;
    uint64_t sign = type_is_signed(dtype) ? UINT64_C(1) << (8 * type_size(dtype) - 1) : 0;
    return (struct number){.integer = (int64_t)((bits ^ sign) - sign)};
}

bool value_number(const struct scope *scope, const struct value *value, struct number *number) {
    uint64_t bits = 0;
    *number = (struct number){.integer = value->address};
    if (value->shape == VALUE_ARRAY && !value->is_untyped && value->is_in_memory)
        return true;
    if (value->shape == VALUE_RECORD || (value->shape == VALUE_ARRAY && !value->is_untyped))
        return fail_argument(scope->error,
                             "a struct or a vector is no number; choose a part of it");
    if (!value_read(scope, value, &bits, type_size(value->dtype)))
        return false;
    *number = number_of(value->dtype, bits);
    return true;
}

bool value_element(const struct scope *scope, const struct value *value, int64_t index,
                   struct value *element) {
    struct value whole = *value;
    if (value->field) {
        const struct field_type *type = value->field->element;
        if (!scope->is_trial && (index < 0 || index >= value->count))
            return fail_argument(scope->error,
                                 "the field has %u elements, and so no index %" PRId64,
                                 value->count, index);
        *element = vertex_field_value(
            scope, type, value->address + (uint32_t)index * (uint32_t)field_type_bytes(type));
        return true;
    }
    /* A plain number is taken for the address of words. */
    if (value->shape != VALUE_ARRAY) {
        struct number address;
        if (!value_number(scope, value, &address))
            return false;
        if (address.is_real)
            return fail_argument(scope->error, "a floating-point number is no address");
        whole = value_in_memory(IPUSIM_UINT32, (uint32_t)address.integer);
    }
    *element = (struct value){.dtype = IPUSIM_INT32, .bytes = 4, .is_untyped = true};
    if (value->shape == VALUE_ARRAY && !value->has_c_type)
        *element = (struct value){.dtype = value->dtype,
                                  .bytes = type_size(value->dtype),
                                  .is_untyped = value->is_untyped};
    else if (value->has_c_type && value->shape != VALUE_SCALAR && !c_element_type(value, element))
        return fail_argument(scope->error, "the type that it points to is not known");
    value_place_within(element, &whole, (uint32_t)index * element->bytes);
    return true;
}

struct printer {
    struct scope scope; /* with an error of its own, since a part that fails is only marked */
    struct buffer *text;
    unsigned depth, shown;
    bool needs_comma;
};

static void print_part(struct printer *printer, const struct value *value);

static void print_string(struct printer *printer, uint32_t address) {
    const uint8_t *letter;
    buffer_puts(printer->text, " \"");
    for (unsigned at = 0; (letter = sim_tile_peek(printer->scope.tile, address + at, 1)) && *letter;
         at++) {
        if (at == LONGEST_STRING) {
            buffer_puts(printer->text, "...");
            break;
        }
        buffer_printf(printer->text, *letter < ' ' || *letter > '~' ? "\\x%02x" : "%c", *letter);
    }
    buffer_puts(printer->text, "\"");
}

static void print_scalar(struct printer *printer, const struct value *value) {
    uint64_t bits = 0;
    struct value target;
    if (!value_read(&printer->scope, value, &bits, type_size(value->dtype))) {
        buffer_puts(printer->text, value->is_in_memory ? "<outside memory>" : "<optimised out>");
    } else if (value->shape == VALUE_POINTER) {
        describe_address(printer->scope.program, (uint32_t)bits, printer->text);
        if (value->has_c_type && c_element_type(value, &target) && target.shape == VALUE_SCALAR &&
            target.dtype == IPUSIM_INT8 && sim_tile_peek(printer->scope.tile, (uint32_t)bits, 1))
            print_string(printer, (uint32_t)bits);
    } else {
        const char *name = c_enumerator(value, number_of(value->dtype, bits).integer);
        buffer_puts(printer->text, name ? name : figure_element(value->dtype, &bits).text);
    }
}

static bool print_member(void *user, const char *name, const struct value *member) {
    struct printer *printer = user;
    buffer_puts(printer->text, printer->needs_comma ? ", " : "");
    if (printer->shown >= MOST_SHOWN_IN_ALL) {
        buffer_puts(printer->text, "...");
        return false;
    }
    if (name)
        buffer_printf(printer->text, "%s = ", name);
    print_part(printer, member);
    printer->needs_comma = true;
    return true;
}

static void print_elements(struct printer *printer, const struct value *array) {
    struct value element;
    for (uint32_t index = 0; index < min_u64(array->count, MOST_ELEMENTS_SHOWN); index++)
        if (!value_element(&printer->scope, array, index, &element) ||
            !print_member(printer, NULL, &element))
            return;
    if (array->count > MOST_ELEMENTS_SHOWN)
        buffer_printf(printer->text, ", ... %u in all", array->count);
}

static void print_part(struct printer *printer, const struct value *value) {
    printer->shown++;
    if (!value->is_in_memory && !value->held_known) {
        buffer_puts(printer->text, "<optimised out>");
    } else if (value->shape == VALUE_SCALAR || value->shape == VALUE_POINTER) {
        print_scalar(printer, value);
    } else if (printer->depth == DEEPEST_SHOWN) {
        buffer_puts(printer->text, "{...}");
    } else {
        printer->depth++;
        printer->needs_comma = false;
        buffer_puts(printer->text, "{");
        if (value->shape == VALUE_ARRAY)
            print_elements(printer, value);
        else
            c_visit_members(&printer->scope, value, print_member, printer);
        buffer_puts(printer->text, "}");
        printer->depth--;
    }
}

void value_print(const struct scope *scope, const struct value *value, struct buffer *text) {
    struct error ignored = {0};
    struct printer printer = {.scope = *scope, .text = text};
    printer.scope.error = &ignored;
    print_part(&printer, value);
    error_clear(&ignored);
}
