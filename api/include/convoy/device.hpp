#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace convoy {

struct DeviceInfo {
  int number = 0;  // as `convoy devices` prints it
  std::string name;
  bool is_gpu = false;
  uint64_t memory_bytes = 0;
};

// Every OpenCL device, GPUs first.
std::vector<DeviceInfo> list_devices();

// An open device that tensors can be moved to. Copies share it, and any thread may use it.
class Device {
 public:
  explicit Device(int number);
  // Moving copies, so that no Device is ever empty.
  Device(const Device&) = default;
  Device& operator=(const Device&) = default;

 private:
  friend class Tensor;
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace convoy
