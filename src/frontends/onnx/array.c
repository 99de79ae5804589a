/* Tensors on the host: TensorProto messages and input files. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/engine/device.h"
#include "src/frontends/onnx/proto.h"

static struct npy_type type_of(const Onnx__TensorProto *tensor) {
    struct npy_type type = {dtype_from_onnx(tensor->data_type), {(unsigned)tensor->n_dims, {0}}};
    for (size_t axis = 0; axis < tensor->n_dims; axis++)
        type.shape.sizes[axis] = (uint64_t)tensor->dims[axis];
    return type;
}

bool tensor_proto_array(const Onnx__TensorProto *tensor, struct onnx_array *array,
                        void **unpacked) {
    const uint8_t *raw = tensor->raw_data.len ? tensor->raw_data.data : (const uint8_t *)"";
    *array = (struct onnx_array){text_or_empty(tensor->name), type_of(tensor), raw,
                                 format_from_onnx(tensor->data_type)};
    *unpacked = NULL;
    unsigned bits = onnx_type_bits(tensor->data_type);
    if (!bits || bits >= 8)
        return true;
    uint64_t count = shape_elements(&array->type.shape);
    uint8_t *elements = malloc(count + 1);
    unsigned sign = array->type.dtype == IPUSIM_INT8 ? 1U << (bits - 1) : 0;
    for (uint64_t i = 0; elements && i < count; i++) {
        unsigned code = raw[i * bits / 8] >> i * bits % 8 & ((1U << bits) - 1);
        elements[i] = (uint8_t)((code ^ sign) - sign);
    }
    array->data = *unpacked = elements;
    return elements;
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
    struct npy_type type = type_of(tensor);
    if (type.dtype == TYPE_NONE)
        return true;
    uint64_t bytes = npy_bytes(&type), size = type_size(type.dtype);
    if (bytes == UINT64_MAX)
        return fail_input(error, "its shape is more than 64 GiB");
    bytes = divide_up(bytes / size * onnx_type_bits(tensor->data_type), 8);
    struct typed_list list = typed_list_of(tensor, type.dtype);
    if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL
            ? !take_external(tensor, origin, bytes, error)
            : *list.count && !take_typed_list(tensor, list, (unsigned)size, error))
        return false;
    if (tensor->raw_data.len != bytes)
        return fail_input(error, "its shape needs %" PRIu64 " bytes of %s, but it has %zu", bytes,
                          onnx_type_name(tensor->data_type), tensor->raw_data.len);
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
    struct onnx_array contents;
    void *unpacked;
    if (!tensor_proto_array(tensor, &contents, &unpacked))
        return fail_memory(error);
    if (contents.type.dtype == TYPE_NONE)
        return fail_input(error, "the tensor's type is %s, which is not supported",
                          onnx_type_name(tensor->data_type));
    array->type = contents.type;
    buffer_append(&array->data, contents.data, npy_bytes(&contents.type));
    free(unpacked);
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
