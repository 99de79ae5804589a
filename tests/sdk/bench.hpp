// What the SDK's test programs share. They are C++11, and use only public headers.
#pragma once

#include <poplar/Engine.hpp>
#include <poplar/IPUModel.hpp>

#include <numeric>

using namespace poplar;
using namespace poplar::program;
using Ints = std::vector<int>;

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define THROWS(Error, words, ...) checkThrows<Error>([&] { __VA_ARGS__; }, words, __LINE__)

inline void check(bool holds, const std::string &what, int line) {
    if (!holds)
        throw std::logic_error("line " + std::to_string(line) + ": " + what);
}

template <class Error>
void checkThrows(const std::function<void()> &work, const char *words, int line) {
    try {
        work();
    } catch (const Error &error) {
        return check(std::strstr(error.what(), words), error.what(), line);
    }
    check(false, "nothing was thrown", line);
}

inline Ints counting(std::size_t count, int first = 0) {
    Ints numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

inline Device modelOf(unsigned tiles, unsigned ipus = 1) {
    IPUModel model;
    model.tilesPerIPU = tiles;
    model.numIPUs = ipus;
    return model.createDevice();
}

struct Bench {
    explicit Bench(unsigned tiles = 4, unsigned replicas = 1)
        : device(modelOf(tiles, replicas)), graph(device, replication_factor(replicas)) {
        graph.addCodelets(KERNELS);
    }

    // The host reads and writes it under its name.
    Tensor variable(const char *name, const Ints &values, unsigned tile = 0) {
        Tensor tensor = graph.addVariable(INT, {values.size()}, name);
        graph.setTileMapping(tensor, tile);
        graph.setInitialValue(tensor, values);
        graph.createHostRead(name, tensor);
        graph.createHostWrite(name, tensor);
        return tensor;
    }

    Program add(const Tensor &tensor, int step, unsigned tile = 0) {
        ComputeSet set = graph.addComputeSet("add");
        VertexRef vertex = graph.addVertex(set, "Add<int>", {{"x", tensor}, {"y", tensor}});
        graph.setInitialValue(vertex["step"], step);
        graph.setTileMapping(vertex, tile);
        return Execute(set);
    }

    Engine loaded(const Program &program, const OptionFlags &options = {}) {
        Engine engine(graph, program, options);
        engine.load(device);
        return engine;
    }

    Device device;
    Graph graph;
};

inline Ints read(Engine &engine, const char *name, std::size_t count) {
    Ints values(count);
    engine.readTensor(name, values.data(), values.data() + count);
    return values;
}

// Runs the case that the first argument names.
inline int runCase(char **arguments, const std::map<std::string, void (*)()> &cases) {
    try {
        cases.at(arguments[1])();
        return 0;
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
