// Offers the devices of a system of 64 IPUs: each alone, and in groups of 2, 4, ... 64.
#pragma once

#include <poplar/Device.hpp>

#include <algorithm>

namespace poplar {

class DeviceManager {
  public:
    static DeviceManager createDeviceManager() { return {}; }

    std::size_t getNumDevices() const;
    std::vector<Device> getDevices(const OptionFlags &options = {}) const;
    std::vector<Device> getDevices(TargetType type, unsigned numIPUs,
                                   const OptionFlags &options = {}) const;
    Device getDevice(unsigned id, const OptionFlags &options = {}) const;
    std::vector<unsigned> getChildDeviceIds(unsigned parentId,
                                            unsigned numChildDeviceIpus = 1) const;
};

} // namespace poplar
