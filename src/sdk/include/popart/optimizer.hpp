// Optimisers. All weights share one's settings.
#pragma once

#include <popart/tensorinfo.hpp>

#include <map>

namespace popart {

enum class AdamMode { Adam, AdamNoBias, AdaMax, Lamb, LambNoBias };
enum class WeightDecayMode { Decay, L2Regularization };

namespace core {

struct Update {
    enum class Rule { Sgd, Adam, Lamb } rule = Rule::Sgd;
    float learningRate = 0.1f, weightDecay = 0, lossScaling = 1;
    float momentum = 0, dampening = 0, velocityScaling = 1;
    float beta1 = 0.9f, beta2 = 0.999f, epsilon = 1e-6f, maxWeightNorm = 10;

    // By the key that PopART has for it, such as "defaultLearningRate".
    void set(poplar::StringRef key, float value);
    void setMode(AdamMode mode, WeightDecayMode decay);
};

} // namespace core

class OptimizerValue {
  public:
    OptimizerValue(float number = 0, bool isConstant = true)
        : value(number), constant(isConstant) {}
    OptimizerValue(std::pair<float, bool> both) : OptimizerValue(both.first, both.second) {}
    float val() const { return value; }
    bool isConst() const { return constant; }

  private:
    float value;
    bool constant;
};

class Optimizer {
  public:
    virtual ~Optimizer() = default;
    template <class... Values> void insertSpecific(const std::string &, const Values &...) {
        poplar::core::unsupported("Optimizer::insertSpecific");
    }
    core::Update update;

  protected:
    using Settings = std::map<std::string, std::pair<float, bool>>;
    void setAll(const Settings &settings) {
        for (const auto &setting : settings)
            update.set(setting.first, setting.second.first);
    }
};

class SGD : public Optimizer {
  public:
    SGD() = default;
    SGD(const Settings &settings) { setAll(settings); }
    SGD(std::initializer_list<Settings::value_type> settings) { setAll(settings); }
    SGD(OptimizerValue learningRate, OptimizerValue weightDecay, OptimizerValue momentum,
        OptimizerValue dampening, OptimizerValue velocityScaling, OptimizerValue lossScaling) {
        update.learningRate = learningRate.val();
        update.weightDecay = weightDecay.val();
        update.momentum = momentum.val();
        update.dampening = dampening.val();
        update.velocityScaling = velocityScaling.val();
        update.lossScaling = lossScaling.val();
    }
};

struct ConstSGD : SGD {
    ConstSGD(float learningRate, float weightDecay = 0, float lossScaling = 1)
        : SGD(learningRate, weightDecay, 0, 0, 1, lossScaling) {}
};

// Its state is float, whichever types are asked for.
class Adam : public Optimizer {
  public:
    Adam(const Settings &settings, AdamMode mode = AdamMode::Adam,
         WeightDecayMode decay = WeightDecayMode::Decay, DataType = DataType::FLOAT,
         DataType = DataType::FLOAT, DataType = DataType::FLOAT) {
        update.rule = core::Update::Rule::Adam;
        setAll(settings);
        update.setMode(mode, decay);
    }
    Adam(OptimizerValue learningRate, OptimizerValue weightDecay, OptimizerValue beta1,
         OptimizerValue beta2, OptimizerValue eps, OptimizerValue lossScaling,
         OptimizerValue maxWeightNorm, AdamMode mode, WeightDecayMode decay, DataType, DataType,
         DataType) {
        update.learningRate = learningRate.val();
        update.weightDecay = weightDecay.val();
        update.beta1 = beta1.val();
        update.beta2 = beta2.val();
        update.epsilon = eps.val();
        update.lossScaling = lossScaling.val();
        update.maxWeightNorm = maxWeightNorm.val();
        update.setMode(mode, decay);
    }
    Adam(OptimizerValue learningRate, OptimizerValue weightDecay, OptimizerValue beta1,
         OptimizerValue beta2, OptimizerValue eps, OptimizerValue lossScaling, AdamMode mode,
         WeightDecayMode decay, DataType accum, DataType accl1, DataType accl2)
        : Adam(learningRate, weightDecay, beta1, beta2, eps, lossScaling,
               core::Update().maxWeightNorm, mode, decay, accum, accl1, accl2) {}
};

} // namespace popart
