#pragma once

namespace poplar {

class replication_factor {
  public:
    constexpr explicit replication_factor(unsigned replicas) : count(replicas) {}
    constexpr operator unsigned() const { return count; }

  private:
    unsigned count;
};

} // namespace poplar
