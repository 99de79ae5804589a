// The shapes of inputs, where the model leaves sizes open.
#pragma once

#include <popart/tensorinfo.hpp>

#include <map>

namespace popart {

class InputShapeInfo {
  public:
    void add(const TensorId &id, const TensorInfo &info) { infos[id] = info; }
    bool has(const TensorId &id) const { return infos.count(id) != 0; }
    const TensorInfo &get(const TensorId &id) const { return infos.at(id); }

  private:
    std::map<TensorId, TensorInfo> infos;
};

} // namespace popart
