#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "convoy/device.hpp"

namespace convoy {

// Sizes, outermost first. Braces take any mix of integer types.
struct Shape : std::vector<int64_t> {
  Shape() = default;
  Shape(std::vector<int64_t> sizes) : vector(std::move(sizes)) {}
  template <std::integral... Sizes>
  Shape(Sizes... sizes) : vector{static_cast<int64_t>(sizes)...} {}
};

// Floats or ints in row-major order. Images are NCHW, and weights have PyTorch's shapes. Copies are independent.
class Tensor {
 public:
  Tensor() = default;
  Tensor(Shape shape, std::vector<float> values);
  Tensor(Shape shape, std::vector<int> values);
  Tensor(Shape shape, std::initializer_list<float> values) : Tensor(std::move(shape), std::vector<float>(values)) {}
  Tensor(Shape shape, std::initializer_list<int> values) : Tensor(std::move(shape), std::vector<int>(values)) {}

  const Shape& shape() const { return shape_; }
  int64_t size() const;
  bool holds_ints() const { return holds_ints_; }

  // These throw if the tensor holds the other type, or is on a device.
  std::span<float> floats();
  std::span<const float> floats() const;
  std::span<int> ints();
  std::span<const int> ints() const;

  // Moves the values to the device, which ends the life of any span. Device memory is allocated by the first move
  // and reused by later ones.
  Tensor& to_device(const Device& device);
  Tensor& to_host();
  bool on_device() const { return on_device_; }

 private:
  void require_host_side(bool of_ints) const;
  std::span<std::byte> host_bytes();

  struct DeviceSide;
  Shape shape_ = Shape(0);
  std::vector<float> floats_;
  std::vector<int> ints_;
  std::shared_ptr<const DeviceSide> device_side_;
  bool holds_ints_ = false, on_device_ = false;
};

}  // namespace convoy
