#include "src/support/type.h"

#include <string.h>

#include "src/support/suggest.h"

enum kind { KIND_NONE, KIND_BOOL, KIND_SIGNED, KIND_UNSIGNED, KIND_IEEE, KIND_FP8 };

static const struct description {
    const char *name;
    enum kind kind;
    unsigned size;
} types[TYPE_COUNT] = {
    [IPUSIM_BOOL] = {"bool", KIND_BOOL, 1},         [IPUSIM_INT8] = {"int8", KIND_SIGNED, 1},
    [IPUSIM_INT16] = {"int16", KIND_SIGNED, 2},     [IPUSIM_INT32] = {"int32", KIND_SIGNED, 4},
    [IPUSIM_INT64] = {"int64", KIND_SIGNED, 8},     [IPUSIM_UINT8] = {"uint8", KIND_UNSIGNED, 1},
    [IPUSIM_UINT16] = {"uint16", KIND_UNSIGNED, 2}, [IPUSIM_UINT32] = {"uint32", KIND_UNSIGNED, 4},
    [IPUSIM_UINT64] = {"uint64", KIND_UNSIGNED, 8}, [IPUSIM_FP8_143] = {"float8_143", KIND_FP8, 1},
    [IPUSIM_FP8_152] = {"float8_152", KIND_FP8, 1}, [IPUSIM_HALF] = {"float16", KIND_IEEE, 2},
    [IPUSIM_FLOAT] = {"float32", KIND_IEEE, 4},     [IPUSIM_DOUBLE] = {"float64", KIND_IEEE, 8},
};

static struct description describe(ipusim_type type) {
    return (uint32_t)type < TYPE_COUNT ? types[type] : (struct description){.name = ""};
}

const char *type_name(ipusim_type type) { return describe(type).name; }

unsigned type_size(ipusim_type type) { return describe(type).size; }

bool type_is_floating(ipusim_type type) {
    return describe(type).kind == KIND_IEEE || type_is_fp8(type);
}

bool type_is_signed(ipusim_type type) { return describe(type).kind == KIND_SIGNED; }

bool type_is_fp8(ipusim_type type) { return describe(type).kind == KIND_FP8; }

bool type_is_on_tiles(ipusim_type type) { return type_size(type) && type != IPUSIM_DOUBLE; }

ipusim_type type_in_numpy(ipusim_type type) { return type_is_fp8(type) ? IPUSIM_UINT8 : type; }

char type_numpy_kind(ipusim_type type) {
    switch (describe(type).kind) {
    case KIND_BOOL: return 'b';
    case KIND_SIGNED: return 'i';
    case KIND_IEEE: return 'f';
    default: return 'u';
    }
}

ipusim_type type_named(const char *name) {
    for (ipusim_type type = 0; type < TYPE_COUNT; type++)
        if (strcmp(name, types[type].name) == 0)
            return type;
    return TYPE_NONE;
}

bool type_parse(const char *name, ipusim_type *type, struct error *error) {
    ipusim_type named = type_named(name);
    if (type_is_fp8(named))
        return fail_input(error, "NumPy has no dtype '%s'; give FP8 elements as 'uint8'", name);
    if (named != TYPE_NONE) {
        *type = named;
        return true;
    }
    /* To NumPy "float" has 64 bits, and to Poplar 32. */
    if (strcmp(name, "float") == 0 || strcmp(name, "int") == 0)
        return fail_input(error, "the dtype '%s' needs its width; did you mean '%s32'?", name,
                          name);
    if (strcmp(name, "half") == 0)
        return fail_input(error, "unknown dtype 'half'; did you mean 'float16'?");
    struct suggestion suggestion = {.word = name};
    for (ipusim_type known = 0; known < TYPE_COUNT; known++)
        if (!type_is_fp8(known))
            suggestion_offer(&suggestion, types[known].name);
    return fail_input(error, "unknown dtype '%s'%s", name, suggestion_hint(&suggestion));
}
