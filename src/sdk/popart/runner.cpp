// PopART's sessions on those of the C ABI.
#include "poplar/bridge.hpp"

#include <ipusim/training.h>
#include <popart/session.hpp>

#include <strings.h>

namespace popart::core {

using poplar::core::Handle;
using poplar::core::handleOf;

namespace {

// In the order of DataType.
const TypeFacts typeFacts[] = {
    {"UINT8", "uint8", 1, 2},    {"INT8", "int8", 1, 3},        {"UINT16", "uint16", 2, 4},
    {"INT16", "int16", 2, 5},    {"INT32", "int32", 4, 6},      {"INT64", "int64", 8, 7},
    {"UINT32", "uint32", 4, 12}, {"UINT64", "uint64", 8, 13},   {"BOOL", "bool", 1, 9},
    {"FLOAT", "float32", 4, 1},  {"FLOAT16", "float16", 2, 10}, {"DOUBLE", "float64", 8, 11},
    {"UNDEFINED", "", 0, 0}};

template <class Callee, class... Arguments> void attempt(Callee callee, Arguments... arguments) {
    try {
        poplar::core::call(callee, arguments...);
    } catch (const poplar::runtime_error &) {
        throw;
    } catch (const poplar::graph_memory_allocation_error &failure) {
        throw memory_allocation_err(failure.what());
    } catch (const poplar::poplar_error &failure) {
        throw error(failure.what());
    }
}

template <class T, class Callee, class... Arguments>
Handle<T> make(Callee callee, Arguments... arguments) {
    T *made = nullptr;
    attempt(callee, arguments..., &made);
    return Handle<T>(made);
}

Handle<ipusim_model> openModel(StringRef model) {
    return isPath(model) ? make<ipusim_model>(ipusim_model_open, Text(model).c_str())
                         : make<ipusim_model>(ipusim_model_from_bytes, model.data(), model.size());
}

bool hasOutput(const ipusim_model *model, StringRef name) {
    return ipusim_model_tensor(model, IPUSIM_TENSOR_OUTPUT, Text(name).c_str(), nullptr, nullptr,
                               nullptr, nullptr) == IPUSIM_OK;
}

// Any tensor can be a result, so those that are not outputs become so.
Handle<ipusim_model> openWithOutputs(StringRef source, const std::vector<StringRef> &results) {
    Handle<ipusim_model> model = openModel(source);
    std::optional<Draft> draft;
    for (StringRef name : results)
        if (!hasOutput(model.get(), name))
            (draft ? *draft : draft.emplace(source)).addOutput(name);
    return draft ? openModel(draft->proto()) : std::move(model);
}

ipusim_optimiser_options optionsOf(const Update &update) {
    if (update.dampening != 0)
        throw error("ipusim's PopART does not support defaultDampening");
    // To the C ABI, 0 means the default.
    auto given = [](float value) { return value != 0 ? value : 1e-30; };
    ipusim_optimiser_options options{};
    options.size = sizeof options;
    options.weight_decay = update.weightDecay;
    options.loss_scale = update.lossScaling;
    if (update.rule == Update::Rule::Sgd) {
        options.momentum = update.momentum;
        return options;
    }
    bool isLamb = update.rule == Update::Rule::Lamb;
    options.optimiser = isLamb ? IPUSIM_OPTIMISER_LAMB : IPUSIM_OPTIMISER_ADAM;
    options.beta1 = given(update.beta1);
    options.beta2 = given(update.beta2);
    options.epsilon = given(update.epsilon);
    options.most_weight_norm = isLamb ? update.maxWeightNorm : 0;
    return options;
}

std::int64_t elementsOf(const Runner::Port &port) {
    std::int64_t count = 1;
    for (std::int64_t size : port.shape) {
        if (size < 0)
            throw error("the model leaves the shape of '" + port.name +
                        "' open: give it in an InputShapeInfo");
        count *= size;
    }
    return count;
}

std::size_t bytesOf(const Runner::Port &port) {
    return elementsOf(port) * factsOf(port.type).bytes;
}

// As in PopART, the host may hold a model's 64-bit integers in 32 bits.
bool isNarrowed(const Runner::Port &port, DataType given, const void *data) {
    if (!data && elementsOf(port))
        throw error("there is no buffer for '" + port.name + "'");
    if (given != port.type && (given != DataType::INT32 || port.type != DataType::INT64))
        throw error("'" + port.name + "' is " + factsOf(port.type).name + ", but its buffer is " +
                    factsOf(given).name);
    return given != port.type;
}

} // namespace

const TypeFacts &factsOf(DataType type) { return typeFacts[std::size_t(type)]; }

DataType typeNamed(StringRef name) {
    for (const TypeFacts &facts : typeFacts)
        if (name == facts.name || name == facts.numpyName)
            return DataType(&facts - typeFacts);
    throw error("there is no type '" + name + "'");
}

AnchorReturnTypeId anchorKindNamed(StringRef name) {
    const char *const names[] = {"Final", "EveryN", "All"};
    for (std::size_t i = 0; i < std::size(names); i++)
        if (strcasecmp(Text(name).c_str(), names[i]) == 0)
            return AnchorReturnTypeId(i);
    throw error("ipusim's PopART does not support the anchor type '" + name + "'");
}

void Update::set(StringRef key, float value) {
    const struct {
        const char *key;
        float &place;
        bool applies;
    } settings[] = {{"defaultLearningRate", learningRate, true},
                    {"defaultWeightDecay", weightDecay, true},
                    {"lossScaling", lossScaling, true},
                    {"defaultMomentum", momentum, rule == Rule::Sgd},
                    {"defaultDampening", dampening, rule == Rule::Sgd},
                    {"defaultVelocityScaling", velocityScaling, rule == Rule::Sgd},
                    {"defaultBeta1", beta1, rule != Rule::Sgd},
                    {"defaultBeta2", beta2, rule != Rule::Sgd},
                    {"defaultEps", epsilon, rule != Rule::Sgd},
                    {"maxWeightNorm", maxWeightNorm, rule != Rule::Sgd}};
    for (const auto &setting : settings)
        if (key == setting.key && setting.applies) {
            setting.place = value;
            return;
        }
    throw error("this optimiser has no setting '" + key + "' in ipusim's PopART");
}

void Update::setMode(AdamMode mode, WeightDecayMode decay) {
    if (mode != AdamMode::Adam && mode != AdamMode::Lamb)
        throw error("ipusim's PopART supports only AdamMode::Adam and AdamMode::Lamb");
    if (decay != WeightDecayMode::Decay && weightDecay != 0)
        throw error("ipusim's PopART does not support WeightDecayMode::L2Regularization");
    rule = mode == AdamMode::Lamb ? Rule::Lamb : Rule::Adam;
}

struct Runner::State {
    ipusim_device *device;
    std::vector<Text> results;
    std::optional<Update> update;
    Handle<ipusim_model> model;
    Handle<ipusim_session> session;
    Handle<ipusim_samples> samples;
    Handle<ipusim_training> training;
    std::uint64_t batch = 0;
    double loss = 0;

    void requirePrepared() const {
        if (!session && !samples)
            throw error("call prepareDevice first");
    }
};

Runner::Runner(StringRef model, const std::vector<StringRef> &results, const poplar::Device &device,
               const Update *update)
    : state(new State) {
    state->device = handleOf(device);
    state->results = std::vector<Text>(results.begin(), results.end());
    state->model = openWithOutputs(model, results);
    if (update)
        state->update = *update;
    const char *name;
    for (unsigned i = 0;
         (name = ipusim_model_tensor_name(state->model.get(), IPUSIM_TENSOR_INPUT, i)); i++) {
        const char *type = nullptr;
        std::int32_t rank = 0;
        std::int64_t sizes[IPUSIM_MAX_RANK];
        attempt(ipusim_model_tensor, state->model.get(), IPUSIM_TENSOR_INPUT, name, &type, &rank,
                sizes);
        inputs.push_back(
            {Text(name), typeNamed(type), rank < 0 ? Shape{-1} : Shape(sizes, sizes + rank)});
    }
}

Runner::~Runner() = default;

void Runner::prepare() {
    if (!outputs.empty())
        return;
    if (state->update)
        state->samples = make<ipusim_samples>(ipusim_samples_create);
    else
        state->session =
            make<ipusim_session>(ipusim_session_create, state->model.get(), state->device, nullptr);
    for (const Port &input : inputs)
        write(input, input.type, std::vector<char>(bytesOf(input)).data());
    if (!state->update) {
        attempt(ipusim_session_prepare, state->session.get(), nullptr);
        for (const Text &name : state->results) {
            const char *type = nullptr;
            std::uint32_t rank = 0;
            std::uint64_t sizes[IPUSIM_MAX_RANK];
            attempt(ipusim_session_output, state->session.get(), name.c_str(), &type, &rank, sizes,
                    nullptr);
            outputs.push_back({name, typeNamed(type), Shape(sizes, sizes + rank)});
        }
        return;
    }
    if (inputs.empty() || inputs[0].shape.empty())
        throw error("a model in training needs inputs whose first axis is the batch");
    state->batch = inputs[0].shape[0];
    std::vector<float> unused(state->batch);
    attempt(ipusim_samples_write, state->samples.get(), nullptr, "float32", &state->batch, 1,
            unused.data(), unused.size() * sizeof(float));
    ipusim_optimiser_options optimiser = optionsOf(*state->update);
    ipusim_training_options options{};
    options.size = sizeof options;
    options.loss = IPUSIM_LOSS_OF_MODEL;
    options.batch = state->batch;
    options.output = state->results[0].c_str();
    options.optimiser = &optimiser;
    state->training = make<ipusim_training>(ipusim_training_create, state->model.get(),
                                            state->device, state->samples.get(), &options);
    change(*state->update);
    outputs.push_back({state->results[0], DataType::FLOAT, {}});
}

void Runner::write(const Port &input, DataType given, const void *data) {
    state->requirePrepared();
    std::vector<std::int64_t> wide;
    if (isNarrowed(input, given, data)) {
        const auto *narrow = static_cast<const std::int32_t *>(data);
        wide.assign(narrow, narrow + elementsOf(input));
        data = wide.data();
    }
    std::vector<std::uint64_t> shape(input.shape.begin(), input.shape.end());
    const char *type = factsOf(input.type).numpyName;
    if (state->samples)
        attempt(ipusim_samples_write, state->samples.get(), input.name.c_str(), type, shape.data(),
                shape.size(), data, bytesOf(input));
    else
        attempt(ipusim_session_write, state->session.get(), input.name.c_str(), type, shape.data(),
                shape.size(), data, bytesOf(input));
}

void Runner::run() {
    state->requirePrepared();
    if (state->samples)
        attempt(ipusim_training_step, state->training.get(), state->samples.get(), nullptr,
                state->batch, &state->loss);
    else
        attempt(ipusim_session_run, state->session.get());
}

void Runner::read(const Port &output, DataType given, void *data) const {
    if (isNarrowed(output, given, data)) {
        std::vector<std::int64_t> wide(elementsOf(output));
        read(output, output.type, wide.data());
        std::copy(wide.begin(), wide.end(), static_cast<std::int32_t *>(data));
    } else if (state->samples) {
        *static_cast<float *>(data) = state->loss;
    } else {
        attempt(ipusim_session_read, state->session.get(), output.name.c_str(), data,
                bytesOf(output));
    }
}

void Runner::change(const Update &update) {
    auto fixedPart = [](const Update &of) {
        return std::tie(of.rule, of.weightDecay, of.lossScaling, of.momentum, of.dampening,
                        of.beta1, of.beta2, of.epsilon, of.maxWeightNorm);
    };
    if (state->training && fixedPart(update) != fixedPart(*state->update))
        throw error(
            "in ipusim's PopART, updateOptimizerFromHost can change only the learning rate");
    state->update = update;
    if (state->training)
        attempt(ipusim_training_set_learning_rate, state->training.get(), update.learningRate);
}

void Runner::readWeight(StringRef name, DataType given, void *data, std::int64_t count) const {
    state->requirePrepared();
    if (given != DataType::FLOAT)
        throw error("in ipusim's PopART, readWeights needs a FLOAT buffer for '" + name + "'");
    attempt(ipusim_training_read_weight, state->training.get(), Text(name).c_str(),
            static_cast<float *>(data), count);
}

void Runner::save(StringRef path) const {
    state->requirePrepared();
    attempt(ipusim_training_save, state->training.get(), Text(path).c_str());
}

} // namespace popart::core
