#include "src/frontends/onnx/elements.h"

#include <math.h>

#include "isa/fpu/formats.h"

/* By TensorProto.DataType. The schema that the library is built with need not have them all. */
static const struct {
    const char *name;
    ipusim_type dtype;
} onnx_types[] = {
    {"undefined", TYPE_NONE},
    {"float32", IPUSIM_FLOAT},
    {"uint8", IPUSIM_UINT8},
    {"int8", IPUSIM_INT8},
    {"uint16", IPUSIM_UINT16},
    {"int16", IPUSIM_INT16},
    {"int32", IPUSIM_INT32},
    {"int64", IPUSIM_INT64},
    {"string", TYPE_NONE},
    {"bool", IPUSIM_BOOL},
    {"float16", IPUSIM_HALF},
    {"float64", IPUSIM_DOUBLE},
    {"uint32", IPUSIM_UINT32},
    {"uint64", IPUSIM_UINT64},
    {"complex64", TYPE_NONE},
    {"complex128", TYPE_NONE},
    {"bfloat16", IPUSIM_UINT16},
    {"float8e4m3fn", IPUSIM_UINT8},
    {"float8e4m3fnuz", IPUSIM_UINT8},
    {"float8e5m2", IPUSIM_UINT8},
    {"float8e5m2fnuz", IPUSIM_UINT8},
    {"uint4", IPUSIM_UINT8},
    {"int4", IPUSIM_INT8},
    {"float4e2m1", IPUSIM_UINT8},
    {"float8e8m0", IPUSIM_UINT8},
    {"uint2", IPUSIM_UINT8},
    {"int2", IPUSIM_INT8},
};

ipusim_type dtype_from_onnx(int64_t data_type) {
    return (uint64_t)data_type < COUNT_OF(onnx_types) ? onnx_types[data_type].dtype : TYPE_NONE;
}

const char *onnx_type_name(int64_t data_type) {
    return (uint64_t)data_type < COUNT_OF(onnx_types) ? onnx_types[data_type].name : "unknown";
}

int32_t format_from_onnx(int64_t data_type) {
    bool is_plain = data_type < FORMAT_BFLOAT16 && dtype_from_onnx(data_type) != TYPE_NONE;
    return is_plain ? FORMAT_PLAIN : (int32_t)data_type;
}

unsigned onnx_type_bits(int64_t data_type) {
    if (data_type == FORMAT_UINT4 || data_type == FORMAT_INT4 || data_type == FORMAT_E2M1)
        return 4;
    if (data_type == FORMAT_UINT2 || data_type == FORMAT_INT2)
        return 2;
    return 8 * type_size(dtype_from_onnx(data_type));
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
