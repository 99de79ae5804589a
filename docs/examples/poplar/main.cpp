// Sends the rows of a matrix to four tiles, prints its transpose, and counts the cycles.
#include <poplar/CycleCount.hpp>
#include <poplar/DeviceManager.hpp>
#include <poplar/Engine.hpp>

#include <iostream>

int main() {
    using namespace poplar;
    Device device = DeviceManager::createDeviceManager().getDevice(0);
    if (!device.attach())
        return 1;

    Graph graph(device);
    Tensor matrix = graph.addVariable(FLOAT, {4, 2}, "matrix");
    for (unsigned row = 0; row < 4; row++)
        graph.setTileMapping(matrix[row], row);
    Tensor turned = graph.addVariable(FLOAT, {2, 4}, VariableMappingMethod::LINEAR, "turned");
    DataStream input = graph.addHostToDeviceFIFO("input", FLOAT, matrix.numElements());

    program::Sequence turn({program::Copy(matrix.transpose(), turned)}, "turn");
    graph.createHostRead("cycles", cycleCount(graph, turn, 0, SyncType::INTERNAL));
    Engine engine(graph, program::Sequence{program::Copy(input, matrix), turn,
                                           program::PrintTensor("turned", turned)});

    std::vector<float> numbers{1, 2, 3, 4, 5, 6, 7, 8};
    std::uint64_t cycles = 0;
    engine.load(device);
    engine.connectStream("input", numbers.data(), numbers.data() + numbers.size());
    engine.run(0);
    engine.readTensor("cycles", &cycles, &cycles + 1);
    std::cout << "The copy took " << cycles << " cycles.\n";
}
