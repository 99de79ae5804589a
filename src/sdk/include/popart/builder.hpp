// Adds inputs, outputs and losses to a model that exists. It cannot build one from nothing.
#pragma once

#include <popart/tensorinfo.hpp>

namespace popart {

enum class ReductionType { Sum, Mean, NoReduction };

namespace core {

using poplar::StringRef;
using poplar::core::Text;

bool isPath(StringRef protoOrPath);

// The bytes of an ONNX model, to whose graph more can be appended.
class Draft {
  public:
    explicit Draft(StringRef protoOrPath);
    StringRef proto() const { return {bytes.data(), bytes.size()}; }
    Text addInput(StringRef name, DataType type, const Shape &shape);
    void addOutput(StringRef name);
    Text addL1(StringRef x, float lambda, ReductionType reduction);
    Text addNll(StringRef x, StringRef labels, ReductionType reduction);
    Text addReduction(StringRef x, ReductionType reduction);

  private:
    void append(unsigned field, StringRef message);
    Text addNode(StringRef op, std::initializer_list<StringRef> inputs, StringRef attributes = {});

    std::vector<char> bytes;
};

} // namespace core

class AiGraphcoreOpset1 {
  public:
    explicit AiGraphcoreOpset1(core::Draft &model) : draft(model) {}

    TensorId l1loss(const std::vector<TensorId> &args, float lambda,
                    ReductionType reduction = ReductionType::Mean) {
        return draft.addL1(args.at(0), lambda, reduction);
    }
    // Of probabilities and labels.
    TensorId nllloss(const std::vector<TensorId> &args,
                     ReductionType reduction = ReductionType::Mean) {
        return draft.addNll(args.at(0), args.at(1), reduction);
    }
    TensorId identityloss(const std::vector<TensorId> &args,
                          ReductionType reduction = ReductionType::Mean) {
        return draft.addReduction(args.at(0), reduction);
    }

  private:
    core::Draft &draft;
};

class Builder {
  public:
    static std::unique_ptr<Builder> create() {
        poplar::core::unsupported("popart::Builder::create");
    }
    static std::unique_ptr<Builder> createFromOnnxModel(const std::string &protoOrPath) {
        return std::unique_ptr<Builder>(new Builder(protoOrPath));
    }

    TensorId addInputTensor(const TensorInfo &info, const std::string &name = {}) {
        return draft.addInput(name, info.dataType(), info.shape());
    }
    void addOutputTensor(const TensorId &id) { draft.addOutput(id); }
    AiGraphcoreOpset1 aiGraphcoreOpset1() { return AiGraphcoreOpset1(draft); }
    std::string getModelProto() const { return draft.proto(); }

  private:
    explicit Builder(const std::string &protoOrPath) : draft(protoOrPath) {}
    core::Draft draft;
};

} // namespace popart
