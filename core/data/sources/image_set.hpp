#pragma once

#include "core/data/dataset.hpp"

namespace convoy::data {

// A base for images, by default without labels. A subclass fills in `info_` and overrides read_stored.
class ImageSet : public Dataset {
 public:
  const DatasetInfo& info() const final { return info_; }
  int label(int64_t) const override { return 0; }
  void read_target(int64_t, std::span<float>) const override {}
  void read_image(int64_t index, std::span<float> pixels) const final;
  void read_stored(int64_t index, std::span<std::byte> pixels) const override = 0;

 protected:
  DatasetInfo info_;
};

// Throws base::InputError, which begins with `place`, if a size is not positive or the sample is beyond the limit.
base::ImageShape checked_shape(const std::string& place, int64_t channels, int64_t height, int64_t width);

}  // namespace convoy::data
