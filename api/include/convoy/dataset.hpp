#pragma once

#include <cstdint>
#include <span>

#include "convoy/tensor.hpp"

namespace convoy {

// Your own source of samples. read_image is called from several threads at once. What it throws ends the model's call.
class Dataset {
 public:
  virtual ~Dataset() = default;
  virtual int64_t size() const = 0;
  virtual Shape image_shape() const = 0;  // {channels, height, width}, or {features}
  virtual void read_image(int64_t index, std::span<float> pixels) const = 0;  // in C, H, W order

  // To train or evaluate, override label() for classes, the next two for float targets, or the last two for masks.
  virtual int label(int64_t index) const;
  virtual int target_size() const { return 0; }
  virtual void read_target(int64_t index, std::span<float> target) const;
  virtual bool has_masks() const { return false; }
  virtual void read_mask(int64_t index, std::span<int> classes) const;  // one for each of the image's pixels
};

// Refers to tensors or a dataset, which must outlive the call that it is given to.
// Images are {N, C, H, W} or {N, features}. Labels are ints {N}, masks of ints {N, H, W}, or float targets {N, ...}.
class Samples {
 public:
  Samples() = default;
  Samples(const Tensor& images) : images_(&images) {}
  Samples(const Tensor& images, const Tensor& labels) : images_(&images), labels_(&labels) {}
  Samples(const Dataset& dataset) : dataset_(&dataset) {}

  explicit operator bool() const { return images_ != nullptr || dataset_ != nullptr; }

 private:
  friend struct Internals;
  const Tensor* images_ = nullptr;
  const Tensor* labels_ = nullptr;
  const Dataset* dataset_ = nullptr;
};

}  // namespace convoy
