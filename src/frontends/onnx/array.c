/* Tensors on the host: TensorProto messages, input files and single elements. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "isa/fpu/formats.h"
#include "src/engine/device.h"
#include "src/frontends/onnx/lowering.h"

/* By TensorProto.DataType. */
static const struct {
    const char *name;
    ipusim_type dtype;
} onnx_types[] = {
    {"undefined", TYPE_NONE},  {"float32", IPUSIM_FLOAT}, {"uint8", IPUSIM_UINT8},
    {"int8", IPUSIM_INT8},     {"uint16", IPUSIM_UINT16}, {"int16", IPUSIM_INT16},
    {"int32", IPUSIM_INT32},   {"int64", IPUSIM_INT64},   {"string", TYPE_NONE},
    {"bool", IPUSIM_BOOL},     {"float16", IPUSIM_HALF},  {"float64", IPUSIM_DOUBLE},
    {"uint32", IPUSIM_UINT32}, {"uint64", IPUSIM_UINT64}, {"complex64", TYPE_NONE},
    {"complex128", TYPE_NONE}, {"bfloat16", TYPE_NONE},
};

ipusim_type dtype_from_onnx(int64_t data_type) {
    return (uint64_t)data_type < COUNT_OF(onnx_types) ? onnx_types[data_type].dtype : TYPE_NONE;
}

const char *onnx_type_name(int64_t data_type) {
    return (uint64_t)data_type < COUNT_OF(onnx_types) ? onnx_types[data_type].name : "unknown";
}

struct onnx_array tensor_proto_array(const Onnx__TensorProto *tensor) {
    struct onnx_array array = {
        text_or_empty(tensor->name),
        {dtype_from_onnx(tensor->data_type), {(unsigned)tensor->n_dims, {0}}},
        tensor->raw_data.len ? (const void *)tensor->raw_data.data : ""};
    for (size_t axis = 0; axis < tensor->n_dims; axis++)
        array.type.shape.sizes[axis] = (uint64_t)tensor->dims[axis];
    return array;
}

/* The list that holds a type's elements when they are not raw. */
struct typed_list {
    const void *items;
    size_t *count, item_bytes;
};

static struct typed_list typed_list_of(Onnx__TensorProto *tensor, ipusim_type dtype) {
    switch (dtype) {
    case IPUSIM_FLOAT: return (struct typed_list){tensor->float_data, &tensor->n_float_data, 4};
    case IPUSIM_DOUBLE: return (struct typed_list){tensor->double_data, &tensor->n_double_data, 8};
    case IPUSIM_INT64: return (struct typed_list){tensor->int64_data, &tensor->n_int64_data, 8};
    case IPUSIM_UINT32:
    case IPUSIM_UINT64: return (struct typed_list){tensor->uint64_data, &tensor->n_uint64_data, 8};
    default: return (struct typed_list){tensor->int32_data, &tensor->n_int32_data, 4};
    }
}

static void replace_raw_data(Onnx__TensorProto *tensor, uint8_t *data, uint64_t bytes) {
    free(tensor->raw_data.data);
    tensor->raw_data = (ProtobufCBinaryData){bytes, data};
    tensor->has_raw_data = true;
}

static bool take_typed_list(Onnx__TensorProto *tensor, struct typed_list list, unsigned size,
                            struct error *error) {
    uint8_t *data = malloc(*list.count * size);
    if (!data)
        return fail_memory(error);
    for (size_t i = 0; i < *list.count; i++)
        if (tensor->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__BOOL)
            data[i] = tensor->int32_data[i] != 0;
        else
            memcpy(data + i * size, (const char *)list.items + i * list.item_bytes, size);
    replace_raw_data(tensor, data, *list.count * size);
    *list.count = 0;
    return true;
}

static bool take_external(Onnx__TensorProto *tensor, const char *origin, uint64_t bytes,
                          struct error *error) {
    uint8_t *data = external_read(tensor, origin, bytes, error);
    if (!data)
        return false;
    replace_raw_data(tensor, data, bytes);
    while (tensor->n_external_data)
        onnx__string_string_entry_proto__free_unpacked(
            tensor->external_data[--tensor->n_external_data], NULL);
    tensor->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__DEFAULT;
    return true;
}

static bool settle(Onnx__TensorProto *tensor, const char *origin, struct error *error) {
    if (tensor->n_dims > SHAPE_MAX_RANK)
        return fail_input(error, "it has %zu axes", tensor->n_dims);
    for (size_t axis = 0; axis < tensor->n_dims; axis++)
        if (tensor->dims[axis] < 0)
            return fail_input(error, "axis %zu has the size %" PRId64, axis, tensor->dims[axis]);
    struct npy_type type = tensor_proto_array(tensor).type;
    if (type.dtype == TYPE_NONE)
        return true;
    uint64_t bytes = npy_bytes(&type), size = type_size(type.dtype);
    if (bytes == UINT64_MAX)
        return fail_input(error, "its shape is more than 64 GiB");
    struct typed_list list = typed_list_of(tensor, type.dtype);
    if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL
            ? !take_external(tensor, origin, bytes, error)
            : *list.count && !take_typed_list(tensor, list, (unsigned)size, error))
        return false;
    if (tensor->raw_data.len != bytes)
        return fail_input(error, "its shape needs %" PRIu64 " bytes of %s, but it has %zu", bytes,
                          type_name(type.dtype), tensor->raw_data.len);
    normalise_bools(type.dtype, tensor->raw_data.data, bytes);
    return true;
}

bool tensor_proto_settle(Onnx__TensorProto *tensor, const char *origin, struct error *error) {
    bool ok = settle(tensor, origin, error);
    if (!ok)
        error_prefix(error, "the tensor '%s': ", text_or_empty(tensor->name));
    return ok;
}

static bool copy_out(const Onnx__TensorProto *tensor, struct npy_array *array,
                     struct error *error) {
    struct onnx_array contents = tensor_proto_array(tensor);
    if (contents.type.dtype == TYPE_NONE)
        return fail_input(error, "the tensor's type is %s, which is not supported",
                          onnx_type_name(tensor->data_type));
    array->type = contents.type;
    buffer_append(&array->data, contents.data, tensor->raw_data.len);
    return !array->data.failed || fail_memory(error);
}

bool onnx_array_parse(const char *name, const void *bytes, size_t size, struct npy_array *array,
                      struct error *error) {
    if (path_has_suffix(name, ".npy") || (size >= 6 && memcmp(bytes, "\x93NUMPY", 6) == 0))
        return npy_parse(name, bytes, size, array, error);
    Onnx__TensorProto *tensor = message_unpack(&onnx__tensor_proto__descriptor, bytes, size, error);
    if (!tensor)
        error_prefix(error, "neither a .npy file nor a TensorProto: ");
    bool ok = tensor && tensor_proto_settle(tensor, NULL, error) && copy_out(tensor, array, error);
    if (!ok)
        error_prefix(error, "%s: ", name);
    onnx__tensor_proto__free_unpacked(tensor, NULL);
    return ok;
}

bool onnx_array_read(const char *path, struct npy_array *array, struct error *error) {
    struct buffer file = {0};
    bool ok = file_read_judged(path, FILE_ARRAY, ONNX_MAX_FILE_BYTES, NULL, &file, error) &&
              onnx_array_parse(path, buffer_text(&file), file.size, array, error);
    buffer_free(&file);
    return ok;
}

double array_element(ipusim_type dtype, const void *data, uint64_t index) {
    switch (dtype) {
    case IPUSIM_INT8: return ((const int8_t *)data)[index];
    case IPUSIM_INT16: return ((const int16_t *)data)[index];
    case IPUSIM_UINT16: return ((const uint16_t *)data)[index];
    case IPUSIM_INT32: return ((const int32_t *)data)[index];
    case IPUSIM_UINT32: return ((const uint32_t *)data)[index];
    case IPUSIM_INT64: return (double)((const int64_t *)data)[index];
    case IPUSIM_UINT64: return (double)((const uint64_t *)data)[index];
    case IPUSIM_HALF: return f16_to_float(((const uint16_t *)data)[index]);
    case IPUSIM_FLOAT: return ((const float *)data)[index];
    case IPUSIM_DOUBLE: return ((const double *)data)[index];
    default: return ((const uint8_t *)data)[index];
    }
}

/* To the range of int64, or of uint64 for that type. */
static exact_integer saturate(ipusim_type dtype, double value) {
    if (isnan(value))
        return 0;
    if (dtype == IPUSIM_UINT64 && value >= 0x1p63)
        return value >= 0x1p64 ? UINT64_MAX : (uint64_t)value;
    if (value >= 0x1p63)
        return INT64_MAX;
    return value <= -0x1p63 ? INT64_MIN : (int64_t)value;
}

exact_integer array_exact(ipusim_type dtype, const void *data, uint64_t index) {
    if (dtype == IPUSIM_INT64)
        return ((const int64_t *)data)[index];
    if (dtype == IPUSIM_UINT64)
        return ((const uint64_t *)data)[index];
    return saturate(IPUSIM_INT64, array_element(dtype, data, index));
}

int64_t array_integer(ipusim_type dtype, const void *data, uint64_t index) {
    exact_integer value = array_exact(dtype, data, index);
    return value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

void array_store_exact(ipusim_type dtype, void *data, uint64_t index, exact_integer value) {
    uint64_t bits = dtype == IPUSIM_BOOL ? value != 0 : (uint64_t)value;
    switch (dtype) {
    case IPUSIM_HALF: ((uint16_t *)data)[index] = f16_from_double((double)value); break;
    case IPUSIM_FLOAT: ((float *)data)[index] = (float)value; break;
    case IPUSIM_DOUBLE: ((double *)data)[index] = (double)value; break;
    default: memcpy((char *)data + index * type_size(dtype), &bits, type_size(dtype));
    }
}

void array_store(ipusim_type dtype, void *data, uint64_t index, double value) {
    switch (dtype) {
    case IPUSIM_HALF: ((uint16_t *)data)[index] = f16_from_double(value); break;
    case IPUSIM_FLOAT: ((float *)data)[index] = (float)value; break;
    case IPUSIM_DOUBLE: ((double *)data)[index] = value; break;
    case IPUSIM_BOOL: array_store_exact(dtype, data, index, value != 0); break;
    default: array_store_exact(dtype, data, index, saturate(dtype, value));
    }
}

struct number load_number(ipusim_type dtype, const void *data, uint64_t index) {
    if (type_is_floating(dtype))
        return (struct number){.is_real = true, .real = array_element(dtype, data, index)};
    return (struct number){.integer = array_exact(dtype, data, index)};
}

void store_number(ipusim_type dtype, void *data, uint64_t index, struct number number) {
    if (number.is_real)
        array_store(dtype, data, index, number.real);
    else
        array_store_exact(dtype, data, index, number.integer);
}

struct number cast_number(ipusim_type dtype, struct number number) {
    union {
        uint64_t integer;
        uint16_t half;
        float single;
        double real;
    } element = {0};
    store_number(dtype, &element, 0, number);
    return load_number(dtype, &element, 0);
}

bool onnx_array_make(const char *dtype, const uint64_t *shape, uint32_t rank, const void *data,
                     uint64_t bytes, struct npy_array *array, struct error *error) {
    if (!require_pointer(dtype, "the dtype", error) ||
        (rank && !require_pointer(shape, "the shape", error)) ||
        (bytes && !require_pointer(data, "the data", error)) ||
        !type_parse(dtype, &array->type.dtype, error))
        return false;
    if (rank > IPUSIM_MAX_RANK)
        return fail_argument(error, "the rank is %u; the most is %d", rank, IPUSIM_MAX_RANK);
    array->type.shape = shape_from(rank, shape);
    if (bytes != npy_bytes(&array->type) || bytes == UINT64_MAX)
        return fail_argument(error, "%" PRIu64 " bytes are not the size of that type and shape",
                             bytes);
    buffer_append(&array->data, data ? data : "", bytes);
    normalise_bools(array->type.dtype, array->data.data, array->data.size);
    return !array->data.failed || fail_memory(error);
}
