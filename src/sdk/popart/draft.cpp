// Appends to an ONNX model. The numbers of the fields are those of onnx.proto.
#include <popart/builder.hpp>

#include <fstream>

namespace popart::core {

namespace {

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };
enum { MODEL_GRAPH = 7 };
enum { GRAPH_NODE = 1, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_OP = 4, NODE_ATTRIBUTE = 5 };
enum {
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_INT = 3,
    ATTRIBUTE_STRING = 4,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_KIND = 20
};
enum { KIND_INT = 2, KIND_STRING = 3, KIND_TENSOR = 4 };
enum { TENSOR_TYPE = 2, TENSOR_BYTES = 9 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2, TYPE_TENSOR = 1, TYPE_ELEMENTS = 1, TYPE_SHAPE = 2 };
enum { SHAPE_AXIS = 1, AXIS_SIZE = 1 };

std::string varint(std::uint64_t number) {
    std::string text;
    for (; number >= 0x80; number >>= 7)
        text += char(number | 0x80);
    return text + char(number);
}

std::uint64_t readVarint(const std::vector<char> &bytes, std::size_t &at) {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && at < bytes.size(); shift += 7) {
        number |= std::uint64_t(bytes[at] & 0x7f) << shift;
        if (!(bytes[at++] & 0x80))
            return number;
    }
    throw error("not a valid ONNX model: a number is cut short");
}

std::string numberField(unsigned field, std::uint64_t number) {
    return varint(field << 3) + varint(number);
}

std::string bytesField(unsigned field, StringRef bytes) {
    return varint(field << 3 | WIRE_BYTES) + varint(bytes.size()) + bytes;
}

std::string attribute(StringRef name, unsigned kind, const std::string &value) {
    return bytesField(NODE_ATTRIBUTE,
                      bytesField(ATTRIBUTE_NAME, name) + value + numberField(ATTRIBUTE_KIND, kind));
}

std::string castTo(DataType type) {
    return attribute("to", KIND_INT, numberField(ATTRIBUTE_INT, factsOf(type).onnxNumber));
}

} // namespace

bool isPath(StringRef protoOrPath) {
    // A model begins with its IR version, whose tag is a control character.
    return !protoOrPath.empty() && static_cast<unsigned char>(protoOrPath[0]) >= ' ';
}

Draft::Draft(StringRef protoOrPath) {
    if (!isPath(protoOrPath)) {
        bytes.assign(protoOrPath.begin(), protoOrPath.end());
        return;
    }
    std::ifstream file(protoOrPath.cloneAsString(), std::ios::binary);
    if (!file)
        throw error("cannot open the model '" + protoOrPath + "'");
    bytes.assign(std::istreambuf_iterator<char>(file), {});
}

void Draft::append(unsigned field, StringRef message) {
    for (std::size_t at = 0; at < bytes.size();) {
        std::size_t start = at;
        std::uint64_t tag = readVarint(bytes, at), number = readVarint(bytes, at);
        if ((tag & 7) == WIRE_VARINT)
            continue;
        if ((tag & 7) != WIRE_BYTES || number > bytes.size() - at)
            break;
        at += number;
        if (tag >> 3 != MODEL_GRAPH)
            continue;
        std::string graph = bytesField(MODEL_GRAPH, StringRef(bytes.data() + at - number, number) +
                                                        bytesField(field, message));
        bytes.insert(bytes.erase(bytes.begin() + start, bytes.begin() + at), graph.begin(),
                     graph.end());
        return;
    }
    throw error("not a valid ONNX model: it has no graph");
}

// The model's length makes each name a new one.
Text Draft::addNode(StringRef op, std::initializer_list<StringRef> inputs, StringRef attributes) {
    std::string result = op + ":" + std::to_string(bytes.size()), node;
    for (StringRef input : inputs)
        node += bytesField(NODE_INPUT, input);
    append(GRAPH_NODE,
           node + bytesField(NODE_OUTPUT, result) + bytesField(NODE_OP, op) + attributes);
    return Text(result);
}

Text Draft::addInput(StringRef name, DataType type, const Shape &shape) {
    std::string id = name.empty() ? "input:" + std::to_string(bytes.size()) : name.cloneAsString(),
                axes;
    for (std::int64_t size : shape)
        axes += bytesField(SHAPE_AXIS, numberField(AXIS_SIZE, size));
    std::string tensor =
        numberField(TYPE_ELEMENTS, factsOf(type).onnxNumber) + bytesField(TYPE_SHAPE, axes);
    append(GRAPH_INPUT,
           bytesField(VALUE_NAME, id) + bytesField(VALUE_TYPE, bytesField(TYPE_TENSOR, tensor)));
    return Text(id);
}

void Draft::addOutput(StringRef name) { append(GRAPH_OUTPUT, bytesField(VALUE_NAME, name)); }

Text Draft::addReduction(StringRef x, ReductionType reduction) {
    if (reduction == ReductionType::NoReduction)
        return addNode("Identity", {x});
    return addNode(reduction == ReductionType::Sum ? "ReduceSum" : "ReduceMean", {x},
                   attribute("keepdims", KIND_INT, numberField(ATTRIBUTE_INT, 0)));
}

Text Draft::addL1(StringRef x, float lambda, ReductionType reduction) {
    std::string tensor =
        numberField(TENSOR_TYPE, factsOf(DataType::FLOAT).onnxNumber) +
        bytesField(TENSOR_BYTES, {reinterpret_cast<const char *>(&lambda), sizeof lambda});
    Text factor = addNode("Constant", {},
                          attribute("value", KIND_TENSOR, bytesField(ATTRIBUTE_TENSOR, tensor)));
    Text sizes = addNode("Abs", {addNode("Cast", {x}, castTo(DataType::FLOAT))});
    return addReduction(addNode("Mul", {sizes, factor}), reduction);
}

Text Draft::addNll(StringRef x, StringRef labels, ReductionType reduction) {
    Text logarithms = addNode("Log", {x}),
         classes = addNode("Cast", {labels}, castTo(DataType::INT32));
    Text each = addNode("NegativeLogLikelihoodLoss", {logarithms, classes},
                        attribute("reduction", KIND_STRING, bytesField(ATTRIBUTE_STRING, "none")));
    return addReduction(each, reduction);
}

} // namespace popart::core
