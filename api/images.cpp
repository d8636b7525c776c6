// Sequential's calls that take image files or pixels.

#include <fmt/core.h>

#include <algorithm>

#include "api/model_state.hpp"
#include "core/base/error.hpp"
#include "core/data/images/decode.hpp"
#include "core/data/limits.hpp"

namespace convoy {
namespace {

// Each image is fitted to the model's input as training on files fits it.
class FittedImages : public Dataset {
 public:
  FittedImages(const std::vector<ImageSource>& images, base::ImageShape shape, const config::DataSpec& spec,
               const std::string& call)
      : images_(images), shape_(shape), spec_(spec), call_(call) {
    base::require(shape.channels == 1 || shape.channels == 3,
                  fmt::format("{}: the model takes {} channels, and images give 1 or 3", call, shape.channels));
  }

  int64_t size() const override { return std::ssize(images_); }
  Shape image_shape() const override { return {shape_.channels, shape_.height, shape_.width}; }

  void read_image(int64_t index, std::span<float> pixels) const override {
    const data::Image image = with_channels(fitted(decoded(index), shape_, spec_.resize), shape_.channels);
    for (int y = 0; y < image.height; ++y) {
      for (int at = 0; at < image.width * image.channels; ++at) {
        const int64_t plane = at % image.channels;
        pixels[(plane * image.height + y) * image.width + at / image.channels] =
            image.value_bytes == 1 ? image.row(y)[at] / 255.0F : image.row<uint16_t>(y)[at] / 65535.0F;
      }
    }
  }

 private:
  data::Image decoded(int64_t index) const {
    const ImageSource& source = images_[index];
    if (!source.file.empty()) {
      std::string bytes = data::read_part(source.file, 0, data::max_image_file_bytes + 1);
      return decode_image(data::owning_bytes(source.file, std::move(bytes)), nullptr, {spec_.background});
    }
    const int64_t area = int64_t{source.height} * source.width, bytes = std::ssize(source.pixels);
    if (std::min({source.height, source.width, source.channels}) < 1 || source.channels > 4 || area > bytes ||
        area * source.channels != bytes) {
      throw base::InputError(
          fmt::format("{}: image {} has {} bytes, which are not {}x{} pixels of {} channels (1 to 4)", call_, index,
                      bytes, source.height, source.width, source.channels));
    }
    const data::Image image = data::Image::allocate(source.height, source.width, source.channels, 1);
    std::ranges::copy(source.pixels, image.row(0));
    return without_alpha(image, spec_.background);
  }

  const std::vector<ImageSource>& images_;
  base::ImageShape shape_;
  const config::DataSpec& spec_;
  std::string call_;
};

}  // namespace

void Sequential::resize(int shorter_side) {
  base::require(shorter_side >= 1 && shorter_side <= 1 << 16,
                fmt::format("resize: the shorter side must be from 1 to 65536, not {}", shorter_side));
  state().experiment.data.resize = shorter_side;
}

Tensor Sequential::preprocess(const std::vector<ImageSource>& images) const {
  const base::ImageShape shape = state().built("preprocess").input;
  const FittedImages source(images, shape, state().experiment.data, "preprocess");
  std::vector<float> values(images.size() * shape.count());
  for (int64_t index = 0; index < source.size(); ++index)
    source.read_image(index, std::span(values).subspan(index * shape.count(), shape.count()));
  return {{images.size(), shape.channels, shape.height, shape.width}, std::move(values)};
}

Tensor Sequential::predict_images(const std::vector<ImageSource>& images) {
  return predict(
      FittedImages(images, state().built("predict_images").input, state().experiment.data, "predict_images"));
}

}  // namespace convoy
