// The caller's tensors and datasets as the trainer's datasets.

#include "convoy/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "api/internals.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/labels/masks.hpp"
#include "core/data/sources/memory.hpp"

namespace convoy {
namespace {

class CallersDataset : public data::Dataset {
 public:
  CallersDataset(const convoy::Dataset& source, const config::LossSpec* loss, const std::string& call)
      : source_(source) {
    info_.samples = source.size();
    if (info_.samples < 0) throw base::InputError(fmt::format("{}: the dataset's size() is {}", call, info_.samples));
    info_.shape = image_shape_of(source.image_shape(), call + ": the dataset's image_shape()");
    if (loss != nullptr && source.target_size() > 0) info_.target = config::float_target({source.target_size()});
    if (loss != nullptr && info_.target.is_label() && !source.has_masks()) read_labels(loss->ignore_index, call);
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
  void read_labels(std::optional<int> ignore_index, const std::string& call) {
    for (int64_t index = 0; index < info_.samples; ++index) {
      const int label = source_.label(index);
      labels_.push_back(label == ignore_index ? config::no_class : label);
      if (label == ignore_index) continue;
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

std::shared_ptr<const data::Dataset> open_dataset(const convoy::Dataset& source, const config::LossSpec* loss,
                                                  const std::string& call) {
  const auto images = std::make_shared<CallersDataset>(source, loss, call);
  if (loss == nullptr || !source.has_masks()) return images;
  const config::TargetInfo target = config::mask_target(images->info().shape.height, images->info().shape.width);
  base::require(target.is_mask(), call + ": the dataset has masks, but its images have only one pixel");
  const auto read_whole = [&source, target](int64_t index) {
    std::vector<int> classes(target.shape.count());
    source.read_mask(index, classes);
    return std::vector<float>(classes.begin(), classes.end());
  };
  const data::StoredMasks masks{
      .count = images->info().samples,
      .name = [images](int64_t index) { return images->sample_name(index); },
      .read_whole = read_whole,
      .read = [read_whole](int64_t index, const data::Crop*,
                           std::span<float> mask) { std::ranges::copy(read_whole(index), mask.begin()); }};
  return data::with_labels({images, data::labels_from_masks(masks, target, data::options_for(*loss))});
}

// The tensor itself, or its copy from a device.
std::shared_ptr<const Tensor> on_host(const Tensor& tensor) {
  if (!tensor.on_device()) return {std::shared_ptr<void>(), &tensor};
  auto copy = std::make_shared<Tensor>(tensor);
  copy->to_host();
  return copy;
}

bool has_pixels(const Tensor& labels) { return labels.shape().size() == 3 || labels.shape().size() == 4; }

void check_label_shape(const Tensor& labels, int64_t samples, bool takes_tags, const std::string& call) {
  const bool fits = !labels.shape().empty() && labels.shape()[0] == samples;
  if (fits && labels.size() >= samples &&
      (labels.size() == samples || !labels.holds_ints() || has_pixels(labels) || takes_tags))
    return;
  throw base::InputError(fmt::format(
      "{0}: the labels are {1}, but {2} images need ints [{2}] or floats [{2}, ...]; masks are ints [{2}, H, W]", call,
      base::format_shape(labels.shape()), samples));
}

std::shared_ptr<const data::Dataset> open_tensors(const Tensor& images, const Tensor* labels,
                                                  const config::LossSpec* loss, const std::string& call,
                                                  bool fingerprinted) {
  const Shape& shape = images.shape();
  if (images.holds_ints() || (shape.size() != 4 && shape.size() != 2)) {
    throw base::InputError(fmt::format("{}: the images are {} {}, but must be floats [N, C, H, W] or [N, features]",
                                       call, images.holds_ints() ? "ints" : "floats", base::format_shape(shape)));
  }
  const std::shared_ptr<const Tensor> pixels = on_host(images);
  data::MemoryArrays arrays{.shape = image_shape_of(std::vector(shape.begin() + 1, shape.end()), call + ": an image"),
                            .images = pixels->floats(),
                            .owner = pixels,
                            .fingerprinted = fingerprinted};
  if (loss == nullptr) return data::dataset_in_memory(arrays);
  check_label_shape(*labels, shape[0], loss->type == config::LossType::binary_cross_entropy, call);
  const std::shared_ptr<const Tensor> values = on_host(*labels);
  arrays.owner = std::make_shared<std::array<std::shared_ptr<const Tensor>, 2>>(std::array{pixels, values});
  arrays.loss = *loss;
  // Floats of any other size are one row of numbers, which may be laid out in any way.
  const Shape& sizes = values->shape();
  const bool lies_over_image =
      shape.size() == 4 && has_pixels(*values) && std::equal(shape.end() - 2, shape.end(), sizes.end() - 2);
  if (lies_over_image || (values->holds_ints() && has_pixels(*values)))
    arrays.pixel_axes.assign(sizes.begin() + 1, sizes.end());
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

void Dataset::read_mask(int64_t /*index*/, std::span<int> /*classes*/) const {
  throw base::InputError("the dataset overrides has_masks(), so it must override read_mask() too");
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

std::shared_ptr<const data::Dataset> Internals::open(const Samples& samples, const config::LossSpec* loss,
                                                     const std::string& call, bool fingerprinted) {
  if (samples.dataset_ != nullptr) return open_dataset(*samples.dataset_, loss, call);
  if (samples.images_ == nullptr) throw base::InputError(call + ": no samples were given");
  if (loss != nullptr && samples.labels_ == nullptr) throw base::InputError(call + ": the images need labels too");
  return open_tensors(*samples.images_, samples.labels_, loss, call, fingerprinted);
}

}  // namespace convoy
