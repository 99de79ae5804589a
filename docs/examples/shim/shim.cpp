// A C interface to Poplar and PopART, of the kind that a binding for another language carries.
// It knows nothing of ipusim:
//
//     g++ -shared -fPIC shim.cpp -lpoplar -lpoplin -lpopops -lpopart -o libshim.so
//
// Each function that can fail returns a Status, and then shim_message says why.
#include <popart/adam.hpp>
#include <popart/builder.hpp>
#include <popart/devicemanager.hpp>
#include <popart/ndarraywrapper.hpp>
#include <popart/session.hpp>
#include <popart/sgd.hpp>
#include <poplar/DeviceManager.hpp>
#include <poplar/Engine.hpp>
#include <poplin/MatMul.hpp>
#include <poplin/codelets.hpp>

using namespace poplar::program;

enum Status { OK, FAILED, APPLICATION_ERROR, RECOVERABLE_ERROR };
enum Optimiser { USE_SGD, USE_ADAM, USE_LAMB };
enum ProgramIndex { MULTIPLY, SPIN };

struct Product {
    poplar::Device device;
    std::unique_ptr<poplar::Engine> engine;
};

namespace {

thread_local std::string message, recovery;

template <class Work> Status guarded(Work work) {
    try {
        work();
        return OK;
    } catch (const poplar::recoverable_runtime_error &error) {
        message = error.what();
        recovery = poplar::toString(error.getRecoveryAction());
        return RECOVERABLE_ERROR;
    } catch (const poplar::application_runtime_error &error) {
        message = error.what();
        return APPLICATION_ERROR;
    } catch (const std::exception &error) {
        message = error.what();
        return FAILED;
    }
}

std::unique_ptr<poplar::Engine> compile(const poplar::Target &target, size_t m, size_t k,
                                        size_t n) {
    poplar::Graph graph(target);
    poplin::addCodelets(graph);
    auto a = poplin::createMatMulInputLHS(graph, poplar::FLOAT, {m, k}, {k, n}, "a");
    auto b = poplin::createMatMulInputRHS(graph, poplar::FLOAT, {m, k}, {k, n}, "b");
    Sequence multiply{Copy(graph.addHostToDeviceFIFO("a", poplar::FLOAT, m * k), a),
                      Copy(graph.addHostToDeviceFIFO("b", poplar::FLOAT, k * n), b)};
    auto c = poplin::matMul(graph, a, b, multiply, "product");
    multiply.add(Copy(c, graph.addDeviceToHostFIFO("c", poplar::FLOAT, m * n)));

    // A program that never ends, for trying cancellation. It tells the host that it has begun.
    auto always = graph.addConstant(poplar::INT, {}, 1);
    graph.setTileMapping(always, 0);
    Sequence spin{Copy(always, graph.addDeviceToHostFIFO("begun", poplar::INT, 1)),
                  RepeatWhileTrue(Sequence(), always, Sequence())};
    return std::unique_ptr<poplar::Engine>(
        new poplar::Engine(graph, std::vector<Program>{multiply, spin}));
}

std::shared_ptr<popart::DeviceInfo> smallDevice() {
    return popart::DeviceManager::createDeviceManager().createIpuModelDevice(
        {{"tilesPerIPU", "4"}});
}

popart::InputShapeInfo shapeOfX(int64_t rows, int64_t columns) {
    popart::InputShapeInfo shapes;
    shapes.add("x", popart::TensorInfo(popart::DataType::FLOAT, {rows, columns}));
    return shapes;
}

} // namespace

extern "C" {

const char *shim_message() { return message.c_str(); }
// After RECOVERABLE_ERROR.
const char *shim_recovery_action() { return recovery.c_str(); }

// How many devices have this number of IPUs, and the tiles of the first.
Status shim_discover(unsigned ipus, unsigned *devices, unsigned *tiles) {
    return guarded([&] {
        auto found =
            poplar::DeviceManager::createDeviceManager().getDevices(poplar::TargetType::IPU, ipus);
        *devices = found.size();
        *tiles = found.empty() ? 0 : found[0].getTarget().getNumTiles();
    });
}

Status shim_product_create(unsigned m, unsigned k, unsigned n, unsigned tiles, Product **result) {
    return guarded([&] {
        auto found =
            poplar::DeviceManager::createDeviceManager().getDevices(poplar::TargetType::IPU, 1);
        std::unique_ptr<Product> product(
            new Product{found.at(0).createVirtualDevice(tiles), nullptr});
        if (!product->device.attach())
            throw std::runtime_error("the device is in use");
        product->engine = compile(product->device.getTarget(), m, k, n);
        product->engine->connectStreamToCallback("begun", [](void *) {});
        product->engine->load(product->device);
        *result = product.release();
    });
}

void shim_product_destroy(Product *product) { delete product; }

Status shim_multiply(Product *product, float *a, float *b, float *c) {
    return guarded([&] {
        product->engine->connectStream("a", a);
        product->engine->connectStream("b", b);
        product->engine->connectStream("c", c);
        product->engine->run(MULTIPLY);
    });
}

// Runs until another thread calls shim_cancel.
Status shim_spin(Product *product, void (*begun)()) {
    return guarded([&] {
        product->engine->connectStreamToCallback("begun", [begun](void *) { begun(); });
        product->engine->run(SPIN);
    });
}

Status shim_cancel(Product *product) {
    return guarded([&] { product->engine->stop(); });
}

// The next product meets a memory error.
Status shim_plant_fault(Product *product) {
    return guarded([&] {
        auto places = product->engine->getSimulatedErrorLocations(MULTIPLY);
        product->engine->insertSimulatedError(poplar::ErrorCode::IPUSOFTERR, places.at(0));
    });
}

Status shim_recover(Product *product) {
    return guarded([&] {
        product->device.detach();
        product->device.attach();
        product->engine->load(product->device);
    });
}

// Runs a model from x[rows][columns] to y[rows][classes].
Status shim_infer(const char *path, float *x, int rows, int columns, float *y, int classes) {
    return guarded([&] {
        popart::DataFlow flow(1, {{"y", popart::AnchorReturnType("All")}});
        auto session = popart::InferenceSession::createFromOnnxModel(path, flow, smallDevice(),
                                                                     shapeOfX(rows, columns));
        session->prepareDevice();
        popart::NDArrayWrapper<float> input(x, {rows, columns}), output(y, {rows, classes});
        popart::StepIO io({{"x", input}}, {{"y", output}});
        session->run(io);
    });
}

// Takes steps that shrink the mean of |y|, gives the loss before each, and saves the model.
Status shim_train(const char *path, Optimiser choice, float rate, float *x, int rows, int columns,
                  float *losses, int steps, const char *trainedPath) {
    return guarded([&] {
        auto builder = popart::Builder::createFromOnnxModel(path);
        popart::TensorId loss = builder->aiGraphcoreOpset1().l1loss({"y"}, 1);
        popart::ConstSGD sgd(rate);
        popart::Adam adam({{"defaultLearningRate", {rate, true}}},
                          choice == USE_LAMB ? popart::AdamMode::Lamb : popart::AdamMode::Adam,
                          popart::WeightDecayMode::Decay, popart::DataType::FLOAT,
                          popart::DataType::FLOAT, popart::DataType::FLOAT);
        const popart::Optimizer &optimizer =
            choice == USE_SGD ? static_cast<popart::Optimizer &>(sgd) : adam;
        popart::DataFlow flow(1, {{loss, popart::AnchorReturnType("All")}});
        auto session = popart::TrainingSession::createFromOnnxModel(builder->getModelProto(), flow,
                                                                    loss, optimizer, smallDevice(),
                                                                    shapeOfX(rows, columns));
        session->prepareDevice();
        session->weightsFromHost();
        for (int step = 0; step < steps; step++) {
            popart::NDArrayWrapper<float> input(x, {rows, columns}), output(losses + step, {1});
            popart::StepIO io({{"x", input}}, {{loss, output}});
            session->run(io);
        }
        session->weightsToHost();
        session->modelToHost(trainedPath);
    });
}

} // extern "C"
