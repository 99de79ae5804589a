// Poplar's simulated devices, as PopART hands them out.
#pragma once

#include <popart/error.hpp>
#include <poplar/DeviceManager.hpp>
#include <poplar/IPUModel.hpp>

#include <map>

namespace popart {

class DeviceInfo {
  public:
    explicit DeviceInfo(poplar::Device given) : device(std::move(given)) {}

    bool attach() { return device.attach(); }
    void detach() { device.detach(); }
    bool isAttached() const { return device.isAttached(); }
    int getId() const { return static_cast<int>(device.getId()); }
    int getNumIpus() const { return static_cast<int>(getTarget().getNumIPUs()); }
    int getTilesPerIPU() const { return static_cast<int>(getTarget().getTilesPerIPU()); }
    const poplar::Target &getTarget() const { return device.getTarget(); }
    poplar::Device &getDevice() { return device; }

  private:
    poplar::Device device;
};

class DeviceManager {
  public:
    static DeviceManager &createDeviceManager() {
        static DeviceManager stateless;
        return stateless;
    }

    std::vector<std::shared_ptr<DeviceInfo>> enumerateDevices() {
        std::vector<std::shared_ptr<DeviceInfo>> all;
        for (poplar::Device &device :
             poplar::DeviceManager().getDevices(poplar::TargetType::IPU, 1))
            all.push_back(std::make_shared<DeviceInfo>(std::move(device)));
        return all;
    }
    // With 0 tiles, each IPU has all of its own.
    std::shared_ptr<DeviceInfo> acquireAvailableDevice(int numIpus = 1, int tilesPerIPU = 0) {
        auto all = poplar::DeviceManager().getDevices(poplar::TargetType::IPU, unsigned(numIpus));
        if (all.empty())
            throw error("there is no device of " + std::to_string(numIpus) + " IPUs");
        return attached(tilesPerIPU ? all[0].createVirtualDevice(unsigned(tilesPerIPU))
                                    : std::move(all[0]));
    }
    std::shared_ptr<DeviceInfo> acquireDeviceById(int id) {
        return attached(poplar::DeviceManager().getDevice(unsigned(id)));
    }
    std::shared_ptr<DeviceInfo> createCpuDevice() {
        return attached(poplar::Device::createCPUDevice());
    }
    std::shared_ptr<DeviceInfo>
    createIpuModelDevice(const std::map<std::string, std::string> &options) {
        poplar::IPUModel model(options.count("ipuVersion") ? options.at("ipuVersion").c_str()
                                                           : "ipu2");
        for (const auto &option : options) {
            if (option.first == "numIPUs")
                model.numIPUs = unsigned(std::stoul(option.second));
            else if (option.first == "tilesPerIPU")
                model.tilesPerIPU = unsigned(std::stoul(option.second));
            else if (option.first != "ipuVersion" && option.first != "compileIPUCode")
                throw error("an IPU model has no option '" + option.first + "'");
        }
        return attached(model.createDevice());
    }

  private:
    static std::shared_ptr<DeviceInfo> attached(poplar::Device device) {
        device.attach();
        return std::make_shared<DeviceInfo>(std::move(device));
    }
};

} // namespace popart
