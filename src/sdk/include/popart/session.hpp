// Sessions that run or train an ONNX model, which is given as its bytes or by its path.
#pragma once

#include <popart/builder.hpp>
#include <popart/dataflow.hpp>
#include <popart/devicemanager.hpp>
#include <popart/inputshapeinfo.hpp>
#include <popart/optimizer.hpp>
#include <popart/sessionoptions.hpp>
#include <popart/stepio.hpp>

namespace popart {

namespace core {

// A session for one batch at a time. It holds no std::string, so it serves both string ABIs.
class Runner {
  public:
    struct Port {
        Text name;
        DataType type;
        Shape shape; // -1 where the model leaves a size open
    };

    // Trains if it has an update, and then its one result is the loss.
    Runner(StringRef model, const std::vector<StringRef> &results, const poplar::Device &device,
           const Update *update);
    ~Runner();

    void prepare();
    void write(const Port &input, DataType given, const void *data);
    void run();
    void read(const Port &output, DataType given, void *data) const;
    void change(const Update &update);
    void readWeight(StringRef name, DataType given, void *data, std::int64_t count) const;
    void save(StringRef path) const;

    std::vector<Port> inputs, outputs; // the outputs are known once it is prepared

  private:
    struct State;
    std::unique_ptr<State> state;
};

} // namespace core

class Session {
  public:
    virtual ~Session() = default;

    void prepareDevice(bool = true) {
        device->attach();
        runner.prepare();
    }
    // The weights go to the device with the program, and are read from it whenever they are wanted.
    void weightsFromHost() {}
    void weightsToHost() {}

    void run(IStepIO &io, const std::string & = {}) {
        for (int batch = 1; batch <= flow.batchesPerStep(); batch++) {
            for (const core::Runner::Port &input : runner.inputs) {
                ConstVoidData given = io.in(input.name, infoOf(input).nelms(), false);
                runner.write(input, given.info.dataType(), given.data);
                io.inComplete(input.name, infoOf(input).nelms());
            }
            runner.run();
            for (const core::Runner::Port &output : runner.outputs) {
                if (!isDue(output.name, batch))
                    continue;
                MutableVoidData place = io.out(output.name, infoOf(output).nelms());
                runner.read(output, place.info.dataType(), place.data);
                io.outComplete(output.name);
            }
        }
    }

    // Of an input or, after prepareDevice, of an anchor.
    TensorInfo getInfo(const TensorId &id) const {
        for (const auto *ports : {&runner.inputs, &runner.outputs})
            for (const core::Runner::Port &port : *ports)
                if (port.name == id)
                    return infoOf(port);
        throw error("'" + id + "' is neither an input, nor an anchor of a prepared session");
    }

  protected:
    Session(const std::string &model, const std::vector<TensorId> &results,
            const DataFlow &dataFlow, std::shared_ptr<DeviceInfo> deviceInfo,
            const InputShapeInfo &shapes, const SessionOptions &options, const core::Update *update)
        : flow(dataFlow), device(checked(deviceInfo, options)),
          runner(model, {results.begin(), results.end()}, device->getDevice(), update) {
        for (core::Runner::Port &input : runner.inputs)
            if (shapes.has(input.name))
                input.shape = shapes.get(input.name).shape();
    }

    DataFlow flow;
    std::shared_ptr<DeviceInfo> device;
    core::Runner runner;

  private:
    static TensorInfo infoOf(const core::Runner::Port &port) { return {port.type, port.shape}; }

    static std::shared_ptr<DeviceInfo> checked(std::shared_ptr<DeviceInfo> given,
                                               const SessionOptions &options) {
        auto forbid = [](bool isSet, const std::string &name) {
            if (isSet)
                throw error("ipusim's PopART does not support the session option " + name);
        };
        forbid(options.replicatedGraphCount != 1, "replicatedGraphCount");
        forbid(options.accumulationFactor != 1, "accumulationFactor");
        forbid(options.enableStochasticRounding, "enableStochasticRounding");
        forbid(options.enableFloatingPointChecks, "enableFloatingPointChecks");
        for (const auto &option : options.engineOptions)
            forbid(option.first.rfind("opt.", 0) != 0 &&
                       option.first.rfind("debug.instrument", 0) != 0,
                   "engineOptions[\"" + option.first + "\"]");
        if (!given)
            throw error("a session needs a device");
        return given;
    }

    bool isDue(const TensorId &id, int batch) const {
        if (!flow.isAnchored(id))
            return false;
        if (flow.art(id).id() == AnchorReturnTypeId::Final)
            return batch == flow.batchesPerStep();
        return flow.art(id).id() == AnchorReturnTypeId::All || batch % flow.art(id).rp() == 0;
    }
};

class InferenceSession : public Session {
  public:
    static std::unique_ptr<InferenceSession>
    createFromOnnxModel(const std::string &model, const DataFlow &dataFlow,
                        std::shared_ptr<DeviceInfo> deviceInfo, const InputShapeInfo &shapes = {},
                        const SessionOptions &options = {}, const Patterns & = {},
                        const std::string & = {}) {
        return std::unique_ptr<InferenceSession>(new InferenceSession(
            model, dataFlow.anchors(), dataFlow, deviceInfo, shapes, options, nullptr));
    }

  private:
    template <class... Arguments>
    explicit InferenceSession(Arguments &&...arguments) : Session(arguments...) {}
};

class TrainingSession : public Session {
  public:
    static std::unique_ptr<TrainingSession>
    createFromOnnxModel(const std::string &model, const DataFlow &dataFlow, const TensorId &loss,
                        const Optimizer &optimizer, std::shared_ptr<DeviceInfo> deviceInfo,
                        const InputShapeInfo &shapes = {}, const SessionOptions &options = {},
                        const Patterns & = {}, const std::string & = {}) {
        for (const TensorId &anchor : dataFlow.anchors())
            if (anchor != loss)
                throw error("ipusim's PopART can anchor only the loss in training, not '" + anchor +
                            "'");
        return std::unique_ptr<TrainingSession>(
            new TrainingSession(model, std::vector<TensorId>{loss}, dataFlow, deviceInfo, shapes,
                                options, &optimizer.update));
    }

    // Only the learning rate may change.
    void updateOptimizerFromHost(const Optimizer *optimizer) { runner.change(optimizer->update); }
    void readWeights(const WeightsIO &io) {
        for (const auto &weight : io.weights)
            runner.readWeight(weight.first, weight.second.info.dataType(), weight.second.data,
                              weight.second.info.nelms());
    }
    void modelToHost(const std::string &path) { runner.save(path); }

  private:
    template <class... Arguments>
    explicit TrainingSession(Arguments &&...arguments) : Session(arguments...) {}
};

} // namespace popart
