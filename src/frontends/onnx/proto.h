/* ONNX's messages as protobuf-c has them. Only the reading and writing of files sees them. */
#pragma once

#include "src/frontends/onnx/elements.h"
#include "src/frontends/onnx/model.h"
#include "src/frontends/onnx/onnx.pb-c.h"

/* protobuf-c leaves a missing string null. */
static inline const char *text_or_empty(const char *text) { return text ? text : ""; }

/* wire.c: null on failure. Free the result with protobuf_c_message_free_unpacked. */
void *message_unpack(const ProtobufCMessageDescriptor *descriptor, const void *bytes, size_t size,
                     struct error *error);
/* Entry `index` of a field of text or messages, by its number, whether or not the schema has it.
 * False if there is none. A message that the schema has gives no bytes. */
bool message_field(const ProtobufCMessage *message, unsigned number, size_t index,
                   struct span *bytes);
/* Such an entry as a message, which lives as long as the model. */
const void *message_child(struct ipusim_model *model, const ProtobufCMessage *message,
                          unsigned number, size_t index,
                          const ProtobufCMessageDescriptor *descriptor, struct error *error);

/* array.c: checks a tensor and leaves its elements in raw_data, whichever field or file they were
 * in. `origin` is the model's path, or null. One of strings or complex numbers stays as it is. */
bool tensor_proto_settle(Onnx__TensorProto *tensor, const char *origin, struct error *error);
/* Of a settled tensor. Elements of less than a byte go to *unpacked, which the caller frees and
 * which is otherwise null. False means that memory ran out. */
bool tensor_proto_array(const Onnx__TensorProto *tensor, struct onnx_array *array, void **unpacked);

/* external.c: the `bytes` bytes that the tensor keeps in another file. The caller frees them. */
uint8_t *external_read(const Onnx__TensorProto *tensor, const char *origin, uint64_t bytes,
                       struct error *error);

/* import.c: makes the model's network from its message. */
bool import_model(struct ipusim_model *model, const char *origin, struct error *error);
