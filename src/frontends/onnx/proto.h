/* ONNX's messages as protobuf-c has them, and the tensors inside. */
#pragma once

#include "src/frontends/onnx/model.h"
#include "src/frontends/onnx/onnx.pb-c.h"

/* protobuf-c leaves a missing string null. */
static inline const char *text_or_empty(const char *text) { return text ? text : ""; }

/* wire.c: null on failure. Free the result with protobuf_c_message_free_unpacked. */
void *message_unpack(const ProtobufCMessageDescriptor *descriptor, const void *bytes, size_t size,
                     struct error *error);

/* array.c. TYPE_NONE stands for a type that NumPy does not have. */
ipusim_type dtype_from_onnx(int64_t data_type);
const char *onnx_type_name(int64_t data_type);
/* Checks a tensor and leaves its elements in raw_data, whichever field or file they were in.
 * `origin` is the model's path, or null. One of a type that NumPy does not have stays as it is. */
bool tensor_proto_settle(Onnx__TensorProto *tensor, const char *origin, struct error *error);
/* Of a settled tensor. */
struct onnx_array tensor_proto_array(const Onnx__TensorProto *tensor);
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

/* indices.c: the element as an index, after the check's casts. False if it is out of range or a
 * NaN. */
bool index_check_element(const struct index_check *check, ipusim_type dtype, const void *data,
                         uint64_t element, int64_t *index);

/* external.c: the `bytes` bytes that the tensor keeps in another file. The caller frees them. */
uint8_t *external_read(const Onnx__TensorProto *tensor, const char *origin, uint64_t bytes,
                       struct error *error);

/* model.c. Null unless the value is declared as a tensor. */
const Onnx__TypeProto__Tensor *declared_type(const Onnx__ValueInfoProto *info);
/* -1 unless it is a number. */
int64_t declared_size(const Onnx__TensorShapeProto__Dimension *size);
/* Refuses a type or shape that contradicts the input's declaration. */
bool check_input_type(const Onnx__ValueInfoProto *info, const struct npy_type *given,
                      struct error *error);
bool same_array_type(const struct npy_type *a, const struct npy_type *b);
/* Such as "Relu", or "com.microsoft.Attention". */
void describe_operator(const Onnx__NodeProto *node, struct buffer *text);
/* Such as "float32[batch, 3, 224, 224]". */
void describe_declared(const Onnx__ValueInfoProto *info, struct buffer *text);
/* Fails with the nearest name. An initializer is an input only if the graph lists it as one. */
const Onnx__ValueInfoProto *model_find_input(const struct ipusim_model *model, const char *name,
                                             struct error *error);
bool is_default_domain(const char *domain);
