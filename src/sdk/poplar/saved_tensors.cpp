// The layouts of tensors, written as JSON and made again in another graph.
#include "state.hpp"

#include <jansson.h>

namespace poplar {
namespace core {
namespace {

const char tensorsFormat[] = "ipusim-poplar-tensors/1";

[[noreturn]] void refuseTensors(const std::string &why) {
    throw file_load_error("cannot read the saved tensors: " + why);
}

void printNumbers(std::ostream &out, const char *key, const std::vector<size_t> &numbers) {
    out << ", \"" << key << "\": [";
    for (size_t i = 0; i < numbers.size(); i++)
        out << (i ? ", " : "") << to_string(numbers[i]);
    out << ']';
}

void printTypeAndShape(std::ostream &out, const Tensor &tensor) {
    printJsonString(out << "{\"type\": ", tensor.elementType().toString());
    printNumbers(out, "shape", tensor.shape());
}

// "tiles" has a tile, a beginning and an end for each stretch.
void printVariable(std::ostream &out, const Graph &graph, const Tensor &variable) {
    std::vector<size_t> triples;
    Graph::TileToTensorMapping mapping = graph.getTileMapping(variable, false, true);
    for (size_t tile = 0; tile < mapping.size(); tile++)
        for (const Interval &held : mapping[tile])
            triples.insert(triples.end(), {tile, held.begin(), held.end()});
    printTypeAndShape(out, variable);
    printNumbers(out, "tiles", triples);
    printJsonString(out << ", \"name\": ", variable.getVarStr());
    out << '}';
}

// "regions" has a place in `variables`, a beginning and an end for each stretch.
void printView(std::ostream &out, const Tensor &tensor, std::map<unsigned, size_t> &variables) {
    std::vector<size_t> triples;
    for (const Piece &piece : piecesOf(tensor)) {
        size_t place = variables.emplace(piece.variable, variables.size()).first->second;
        triples.insert(triples.end(), {place, piece.offset, piece.offset + piece.count});
    }
    printTypeAndShape(out, tensor);
    printNumbers(out, "regions", triples);
    if (tensor.hasMetadata())
        printView(out << ", \"metadata\": ", tensor.getMetadata(), variables);
    out << '}';
}

std::vector<json_t *> savedList(json_t *object, const char *key) {
    json_t *list = json_object_get(object, key);
    if (!json_is_array(list))
        refuseTensors(std::string("the list '") + key + "' is missing");
    std::vector<json_t *> items(json_array_size(list));
    for (size_t i = 0; i < items.size(); i++)
        items[i] = json_array_get(list, i);
    return items;
}

std::vector<size_t> savedNumbers(json_t *object, const char *key, size_t group) {
    std::vector<size_t> numbers;
    for (json_t *item : savedList(object, key)) {
        if (!json_is_integer(item) || json_integer_value(item) < 0)
            refuseTensors(std::string("'") + key + "' must hold whole numbers");
        numbers.push_back(static_cast<size_t>(json_integer_value(item)));
    }
    if (numbers.size() % group)
        refuseTensors(std::string("'") + key + "' is cut short");
    return numbers;
}

StringRef savedText(json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

Type savedType(json_t *object) {
    for (auto id = static_cast<int>(TypeId::Bool); id <= static_cast<int>(TypeId::Float); id++)
        if (Type type(static_cast<TypeId>(id)); type.toString() == savedText(object, "type"))
            return type;
    refuseTensors("there is no type '" + savedText(object, "type") + "'");
}

Tensor restoreVariable(Graph &graph, json_t *saved) {
    Tensor flat = graph
                      .addVariable(savedType(saved), savedNumbers(saved, "shape", 1),
                                   savedText(saved, "name"))
                      .flatten();
    std::vector<size_t> triples = savedNumbers(saved, "tiles", 3);
    for (size_t i = 0; i < triples.size(); i += 3)
        graph.setTileMapping(flat.slice(triples[i + 1], triples[i + 2]),
                             static_cast<unsigned>(std::min<size_t>(triples[i], UINT_MAX)));
    return flat;
}

Tensor restoreView(Graph &graph, json_t *saved, const std::vector<Tensor> &variables) {
    Type type = savedType(saved);
    // Until they have their common metadata, quarters are joined as bytes.
    Type joined = type.requiresMetadata() ? UNSIGNED_CHAR : type;
    std::vector<size_t> triples = savedNumbers(saved, "regions", 3);
    std::vector<Tensor> parts;
    for (size_t i = 0; i < triples.size(); i += 3) {
        if (triples[i] >= variables.size())
            refuseTensors("there is no variable " + to_string(triples[i]));
        parts.push_back(
            variables[triples[i]].slice(triples[i + 1], triples[i + 2]).reinterpret(joined));
    }
    Tensor tensor = (parts.empty() ? graph.addVariable(joined, {0}) : concat(parts))
                        .reshape(savedNumbers(saved, "shape", 1))
                        .reinterpret(type);
    json_t *metadata = json_object_get(saved, "metadata");
    return metadata ? withMetadata(tensor, restoreView(graph, metadata, variables)) : tensor;
}

} // namespace
} // namespace core

using namespace core;

void Graph::serializeTensors(std::ostream &out, ArrayRef<Tensor> tensors,
                             SerializationFormat) const {
    for (const Tensor &tensor : tensors)
        if (viewOf(tensor).source->graph != partOf(*this).whole)
            throw poplar_error(tensor.getDebugStr() + " belongs to another graph");
    std::map<unsigned, size_t> places;
    out << "{\"format\": \"" << tensorsFormat << "\",\n\"tensors\": [";
    for (size_t i = 0; i < tensors.size(); i++)
        printView(out << (i ? ",\n" : ""), tensors[i], places);
    std::vector<unsigned> variables(places.size());
    for (auto [variable, place] : places)
        variables[place] = variable;
    out << "],\n\"variables\": [";
    for (size_t i = 0; i < variables.size(); i++)
        printVariable(out << (i ? ",\n" : ""), *this, getVariable(VariableRef(variables[i])));
    if (!(out << "]}\n").flush())
        throw poplar_error("the tensors could not be written");
}

std::vector<Tensor> Graph::deserializeTensors(std::istream &in, SerializationFormat) {
    std::string text(std::istreambuf_iterator<char>(in), {});
    json_error_t problem;
    std::shared_ptr<json_t> saved(json_loadb(text.data(), text.size(), 0, &problem),
                                  [](json_t *value) { json_decref(value); });
    if (!saved)
        refuseTensors("line " + to_string(problem.line) + ": " + problem.text);
    if (savedText(saved.get(), "format") != tensorsFormat)
        refuseTensors(std::string("their format is not ") + tensorsFormat);
    std::vector<Tensor> variables, tensors;
    for (json_t *variable : savedList(saved.get(), "variables"))
        variables.push_back(restoreVariable(*this, variable));
    for (json_t *tensor : savedList(saved.get(), "tensors"))
        tensors.push_back(restoreView(*this, tensor, variables));
    return tensors;
}

} // namespace poplar
