// The caller's tensors and datasets as the trainer's datasets.

#include "convoy/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "api/internals.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/memory.hpp"

namespace convoy {
namespace {

class CallersDataset : public data::Dataset {
 public:
  CallersDataset(const convoy::Dataset& source, bool with_labels, const std::string& call) : source_(source) {
    info_.samples = source.size();
    if (info_.samples < 0) throw base::InputError(fmt::format("{}: the dataset's size() is {}", call, info_.samples));
    info_.shape = image_shape_of(source.image_shape(), call + ": the dataset's image_shape()");
    info_.target_width = with_labels ? std::max(source.target_size(), 0) : 0;
    if (with_labels && info_.target_width == 0) read_labels(call);
    info_.fingerprint =
        base::hash_bytes({reinterpret_cast<const char*>(labels_.data()), labels_.size() * sizeof(int)}, info_.samples);
  }

  const data::DatasetInfo& info() const override { return info_; }
  int label(int64_t index) const override { return labels_.empty() ? 0 : labels_[index]; }
  void read_target(int64_t index, std::span<float> target) const override { source_.read_target(index, target); }
  std::string sample_name(int64_t index) const override { return fmt::format("sample {}", index); }

  void read_image(int64_t index, std::span<float> pixels) const override {
    std::vector<float> planes(pixels.size());
    source_.read_image(index, planes);
    const size_t channels = info_.shape.channels, area = planes.size() / channels;
    for (size_t channel = 0; channel < channels; ++channel) {
      for (size_t pixel = 0; pixel < area; ++pixel) pixels[pixel * channels + channel] = planes[channel * area + pixel];
    }
  }

 private:
  void read_labels(const std::string& call) {
    for (int64_t index = 0; index < info_.samples; ++index) {
      const int label = labels_.emplace_back(source_.label(index));
      if (label < 0 || label == std::numeric_limits<int>::max()) {
        throw base::InputError(
            fmt::format("{}: sample {} has the label {}, but classes count from 0", call, index, label));
      }
      info_.classes = std::max(info_.classes, label + 1);
    }
  }

  const convoy::Dataset& source_;
  data::DatasetInfo info_;
  std::vector<int> labels_;
};

// The tensor itself, or its copy from a device.
std::shared_ptr<const Tensor> on_host(const Tensor& tensor) {
  if (!tensor.on_device()) return {std::shared_ptr<void>(), &tensor};
  auto copy = std::make_shared<Tensor>(tensor);
  copy->to_host();
  return copy;
}

void check_label_shape(const Tensor& labels, int64_t samples, const std::string& call) {
  const bool fits = !labels.shape().empty() && labels.shape()[0] == samples;
  if (fits && (labels.holds_ints() ? labels.size() == samples : labels.size() >= samples)) return;
  throw base::InputError(fmt::format("{0}: the labels are {1}, but {2} images need ints [{2}] or floats [{2}, ...]",
                                     call, base::format_shape(labels.shape()), samples));
}

std::shared_ptr<const data::Dataset> open_tensors(const Tensor& images, const Tensor* labels, const std::string& call) {
  const Shape& shape = images.shape();
  if (images.holds_ints() || (shape.size() != 4 && shape.size() != 2)) {
    throw base::InputError(fmt::format("{}: the images are {} {}, but must be floats [N, C, H, W] or [N, features]",
                                       call, images.holds_ints() ? "ints" : "floats", base::format_shape(shape)));
  }
  const std::shared_ptr<const Tensor> pixels = on_host(images);
  data::MemoryArrays arrays{.shape = image_shape_of(std::vector(shape.begin() + 1, shape.end()), call + ": an image"),
                            .images = pixels->floats(),
                            .owner = pixels};
  if (labels == nullptr) return data::dataset_in_memory(arrays);
  check_label_shape(*labels, shape[0], call);
  const std::shared_ptr<const Tensor> values = on_host(*labels);
  if (values->holds_ints()) {
    arrays.labels = values->ints();
  } else {
    arrays.targets = values->floats();
  }
  return data::dataset_in_memory(arrays);
}

}  // namespace

int Dataset::label(int64_t /*index*/) const {
  throw base::InputError("the dataset has no labels; override label(), or target_size() and read_target()");
}

void Dataset::read_target(int64_t /*index*/, std::span<float> /*target*/) const {
  throw base::InputError("the dataset overrides target_size(), so it must override read_target() too");
}

base::ImageShape image_shape_of(const Shape& sizes, const std::string& what) {
  const auto is_size = [](int64_t size) { return size >= 1 && size <= std::numeric_limits<int>::max(); };
  if ((sizes.size() != 1 && sizes.size() != 3) || !std::ranges::all_of(sizes, is_size)) {
    throw base::InputError(fmt::format("{} is {}, but must be [channels, height, width] or [features], each at least 1",
                                       what, base::format_shape(sizes)));
  }
  if (sizes.size() == 1) return {static_cast<int>(sizes[0])};
  return {static_cast<int>(sizes[0]), static_cast<int>(sizes[1]), static_cast<int>(sizes[2])};
}

std::shared_ptr<const data::Dataset> Internals::open(const Samples& samples, bool with_labels,
                                                     const std::string& call) {
  if (samples.dataset_ != nullptr) return std::make_shared<CallersDataset>(*samples.dataset_, with_labels, call);
  if (samples.images_ == nullptr) throw base::InputError(call + ": no samples were given");
  if (with_labels && samples.labels_ == nullptr) throw base::InputError(call + ": the images need labels too");
  return open_tensors(*samples.images_, with_labels ? samples.labels_ : nullptr, call);
}

}  // namespace convoy
