#include "convoy/tensor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/runtime/discovery.hpp"

namespace convoy {
namespace {

void check_value_count(const Shape& shape, size_t values) {
  // In floating point, where a product cannot wrap around. Any real count is exact there.
  double product = 1;
  for (const int64_t size : shape) product *= static_cast<double>(size);
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    throw base::InputError(fmt::format("Tensor: the shape {} has a negative size", base::format_shape(shape)));
  }
  if (product != static_cast<double>(values)) {
    throw base::InputError(fmt::format("Tensor: the shape {} needs {:.0f} values, but {} were given",
                                       base::format_shape(shape), product, values));
  }
}

}  // namespace

struct Device::State {
  runtime::Device device;
  runtime::Queue queue;
};

struct Tensor::DeviceSide {
  Device device;
  runtime::Buffer buffer;
};

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (const runtime::FoundDevice& found : runtime::find_devices()) {
    const runtime::Abilities& abilities = found.abilities;
    devices.push_back(
        {found.number, abilities.name, abilities.kind == runtime::DeviceKind::gpu, abilities.global_bytes});
  }
  return devices;
}

Device::Device(int number) {
  const runtime::Device device = runtime::open_devices({number}).front();
  state_ = std::make_shared<State>(State{device, device.make_queue()});
}

Tensor::Tensor(Shape shape, std::vector<float> values) : shape_(std::move(shape)), floats_(std::move(values)) {
  check_value_count(shape_, floats_.size());
}

Tensor::Tensor(Shape shape, std::vector<int> values)
    : shape_(std::move(shape)), ints_(std::move(values)), holds_ints_(true) {
  check_value_count(shape_, ints_.size());
}

int64_t Tensor::size() const {
  static_assert(sizeof(int) == sizeof(float));
  if (on_device_ && device_side_) return static_cast<int64_t>(device_side_->buffer.size() / sizeof(float));
  return holds_ints_ ? std::ssize(ints_) : std::ssize(floats_);
}

void Tensor::require_host_side(bool of_ints) const {
  if (on_device_) throw base::InputError("Tensor: its values are on a device; call to_host() first");
  if (of_ints == holds_ints_) return;
  throw base::InputError(holds_ints_ ? "Tensor: it holds ints; call ints()" : "Tensor: it holds floats; call floats()");
}

std::span<float> Tensor::floats() {
  require_host_side(false);
  return floats_;
}

std::span<const float> Tensor::floats() const {
  require_host_side(false);
  return floats_;
}

std::span<int> Tensor::ints() {
  require_host_side(true);
  return ints_;
}

std::span<const int> Tensor::ints() const {
  require_host_side(true);
  return ints_;
}

std::span<std::byte> Tensor::host_bytes() {
  return holds_ints_ ? std::as_writable_bytes(std::span(ints_)) : std::as_writable_bytes(std::span(floats_));
}

Tensor& Tensor::to_device(const Device& device) {
  const bool same_device = device_side_ && device_side_->device.state_ == device.state_;
  if (on_device_ && same_device) return *this;
  const std::span<const std::byte> bytes = to_host().host_bytes();
  if (!bytes.empty()) {
    // A copy of this tensor may still read a buffer that they share.
    if (!same_device || device_side_.use_count() > 1) {
      device_side_ = std::make_shared<DeviceSide>(DeviceSide{device, device.state_->device.allocate(bytes.size())});
    }
    device.state_->queue.write_and_wait(device_side_->buffer, 0, bytes);
  }
  floats_ = std::vector<float>();
  ints_ = std::vector<int>();
  on_device_ = true;
  return *this;
}

Tensor& Tensor::to_host() {
  if (on_device_ && device_side_) {
    holds_ints_ ? ints_.resize(size()) : floats_.resize(size());
    device_side_->device.state_->queue.read_and_wait(device_side_->buffer, 0, host_bytes());
  }
  on_device_ = false;
  return *this;
}

}  // namespace convoy
