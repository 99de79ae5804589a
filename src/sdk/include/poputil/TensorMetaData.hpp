// What a library wants to remember about a tensor, in a form that only it understands.
#pragma once

#include <memory>

namespace poputil {

class TensorMetaDataBase {
  public:
    virtual ~TensorMetaDataBase() = default;
    virtual std::unique_ptr<TensorMetaDataBase> clone() const = 0;
};

// What it holds cannot be changed, so copies share it.
class TensorMetaData {
  public:
    TensorMetaData() = default;
    TensorMetaData(std::unique_ptr<TensorMetaDataBase> data) : held(std::move(data)) {}
    const TensorMetaDataBase *getData() const { return held.get(); }

  private:
    std::shared_ptr<const TensorMetaDataBase> held;
};

} // namespace poputil
