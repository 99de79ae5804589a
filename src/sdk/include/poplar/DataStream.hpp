#pragma once

#include <poplar/ReplicatedStreamMode.hpp>
#include <poplar/Type.hpp>

namespace poplar {

namespace core {
struct Access;
struct StreamState;
} // namespace core

enum class DataStreamType { HostToDeviceFIFO, DeviceToHostFIFO };

class DataStream {
  public:
    std::string handle() const { return StringRef(*this); }
    operator StringRef() const;
    std::size_t numElements() const;
    Type elementType() const;
    DataStreamType type() const;
    unsigned replicationFactor() const;
    ReplicatedStreamMode replicatedMode() const;

  private:
    friend struct core::Access;
    std::shared_ptr<const core::StreamState> state;
};

class RemoteBuffer {
  public:
    std::string handle() const { return StringRef(*this); }
    operator StringRef() const;
    std::size_t numElements() const;
    std::size_t getRepeats() const;
    Type elementType() const;

    bool operator==(const RemoteBuffer &other) const { return state == other.state; }
    bool operator!=(const RemoteBuffer &other) const { return state != other.state; }

  private:
    friend struct core::Access;
    std::shared_ptr<const core::StreamState> state;
};

} // namespace poplar
