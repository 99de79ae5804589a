/* ONNX's element types, and single elements of arrays on the host. */
#pragma once

#include "src/frontends/onnx/network.h"

/* By ONNX's number for a type: what holds it, or TYPE_NONE; its format; and its name. */
ipusim_type dtype_from_onnx(int64_t data_type);
int32_t format_from_onnx(int64_t data_type);
const char *onnx_type_name(int64_t data_type);
/* Of an element in a file, where several may share a byte. */
unsigned onnx_type_bits(int64_t data_type);

/* Holds every value of every integer type, which a double does not. */
typedef __int128 exact_integer;
double array_element(ipusim_type dtype, const void *data, uint64_t index);
exact_integer array_exact(ipusim_type dtype, const void *data, uint64_t index);
/* An integer type keeps the low bits. */
void array_store_exact(ipusim_type dtype, void *data, uint64_t index, exact_integer value);
/* Saturates. */
int64_t array_integer(ipusim_type dtype, const void *data, uint64_t index);
/* Converts as a cast on the tiles does, except that int64 saturates. */
void array_store(ipusim_type dtype, void *data, uint64_t index, double value);

/* An element of any type, held exactly. */
struct number {
    bool is_real;
    double real;
    exact_integer integer;
};
struct number load_number(ipusim_type dtype, const void *data, uint64_t index);
void store_number(ipusim_type dtype, void *data, uint64_t index, struct number number);
struct number cast_number(ipusim_type dtype, struct number number);
