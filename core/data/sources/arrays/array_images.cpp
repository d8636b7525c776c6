#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/base/text.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/image_set.hpp"

namespace convoy::data {
namespace {

using config::ArrayLayout;

// Where one sample's values lie.
struct SampleAxes {
  base::ImageShape shape;
  int64_t channel_stride = 0, row_stride = 0, column_stride = 0;
};

ArrayLayout guess_layout(const Array& array, const std::optional<base::ImageShape>& wanted) {
  const int64_t first = array.sizes[1], middle = array.sizes[2], last = array.sizes[3];
  if (wanted) {
    const bool fits_nchw = first == wanted->channels && middle == wanted->height && last == wanted->width;
    return fits_nchw || last != wanted->channels ? ArrayLayout::nchw : ArrayLayout::nhwc;
  }
  constexpr int64_t usual_channels = 4;
  if (first == 1 && middle == 1 && last == 1) return ArrayLayout::nchw;
  if ((first <= usual_channels) == (last <= usual_channels)) {
    array.file.reject(
        fmt::format("the shape {} does not show which axis is the channels; set data.layout to nchw or nhwc",
                    base::format_shape(array.sizes)));
  }
  return first <= usual_channels ? ArrayLayout::nchw : ArrayLayout::nhwc;
}

SampleAxes find_axes(const Array& array, const ArrayImageOptions& options) {
  const auto &sizes = array.sizes, &strides = array.strides;
  const std::string& name = array.file.name;
  if (sizes.size() == 2 && options.shape && options.shape->count() == sizes[1]) {
    const auto [channels, height, width] = *options.shape;
    const int64_t step = strides[1];
    if (options.layout == ArrayLayout::nhwc) return {*options.shape, step, step * channels * width, step * channels};
    return {*options.shape, step * width * height, step * width, step};
  }
  if (sizes.size() == 2) return {checked_shape(name, sizes[1], 1, 1), strides[1]};
  if (sizes.size() == 3) return {checked_shape(name, 1, sizes[1], sizes[2]), 0, strides[1], strides[2]};
  if (sizes.size() != 4) {
    array.file.reject(fmt::format("the shape {} is not that of images, which have 2 to 4 axes{}",
                                  base::format_shape(sizes),
                                  sizes.size() == 1 ? "; are images and labels swapped?" : ""));
  }
  const auto layout = options.layout == ArrayLayout::automatic ? guess_layout(array, options.shape) : options.layout;
  if (layout == ArrayLayout::nchw) {
    return {checked_shape(name, sizes[1], sizes[2], sizes[3]), strides[1], strides[2], strides[3]};
  }
  return {checked_shape(name, sizes[3], sizes[1], sizes[2]), strides[3], strides[1], strides[2]};
}

bool is_wide_integer(ElementType type) { return type.kind != ElementKind::floating && type.size > 2; }

// Wide integers have no natural scale. pandas and numpy.array make them out of 8-bit pixels, and only that is taken.
void require_byte_range(const Array& array) {
  const NumberLoader load = number_loader(array.type);
  const std::string_view bytes = array.file.bytes;
  for (int64_t at = 0; at < std::ssize(bytes); at += array.type.size) {
    if (const double value = load(&bytes[at]); value < 0 || value > 255) {
      array.file.reject(
          fmt::format("sample {} holds {}, but {}-bit integers are read as 8-bit pixels, from 0 to 255; save them as "
                      "uint16 or float32",
                      at / array.strides[0] % array.sizes[0], value, 8 * array.type.size));
    }
  }
}

class ArrayImages final : public ImageSet {
 public:
  ArrayImages(Array array, ArrayImageOptions options)
      : array_(std::move(array)), axes_(find_axes(array_, options)), name_sample_(std::move(options.name_sample)) {
    if (options.shape && *options.shape != axes_.shape) {
      array_.file.reject(fmt::format("its samples have the shape {} where {} is wanted; arrays are not resized",
                                     base::format_shape(axes_.shape), base::format_shape(*options.shape)));
    }
    if (is_wide_integer(array_.type)) require_byte_range(array_);
    info_ = {.samples = array_.sizes[0], .shape = axes_.shape, .pixel_type = pixel_type(), .plain_array = true};
    if (options.fingerprinted) info_.fingerprint = hash_samples();
  }

  void read_stored(int64_t index, std::span<std::byte> pixels) const override {
    std::string copy;
    convert(array_.read_sample(index, copy), pixels);
  }

  std::string sample_name(int64_t index) const override {
    return name_sample_ ? name_sample_(index) : fmt::format("{}[{}]", array_.file.name, index);
  }

 private:
  void convert(const char* sample, std::span<std::byte> pixels) const {
    switch (info_.pixel_type) {
      case PixelType::u8:
        return gather_as<uint8_t>(byte_elements, sample, pixels.data());
      case PixelType::u16:
        return gather_as<uint16_t>({ElementKind::unsigned_integer, 2}, sample, pixels.data());
      case PixelType::f32:
        return gather_as<float>(float_elements, sample, pixels.data());
    }
  }

  PixelType pixel_type() const {
    const ElementType type = array_.type;
    if (is_wide_integer(type) || type == byte_elements) return PixelType::u8;
    return type.kind == ElementKind::unsigned_integer ? PixelType::u16 : PixelType::f32;
  }

  // Signed 8- and 16-bit values keep their sign, so they are scaled here and travel as floats.
  double divisor() const {
    if (array_.type.kind != ElementKind::signed_integer || array_.type.size > 2) return 1;
    return array_.type.size == 1 ? 255 : 65535;
  }

  bool is_packed_hwc() const {
    const auto [channels, height, width] = axes_.shape;
    const int64_t pixel = int64_t{array_.type.size} * channels;
    return (channels == 1 || axes_.channel_stride == array_.type.size) &&
           (width == 1 || axes_.column_stride == pixel) && (height == 1 || axes_.row_stride == pixel * width);
  }

  template <typename Value>
  void gather_as(ElementType native, const char* sample, std::byte* out) const {
    if (array_.type != native) {
      gather<Value>(sample, out,
                    [load = number_loader(array_.type), scale = divisor()](const char* from, std::byte* to) {
                      const auto value = static_cast<Value>(load(from) / scale);
                      std::memcpy(to, &value, sizeof value);
                    });
    } else if (is_packed_hwc()) {
      std::memcpy(out, sample, info_.stored_bytes());
    } else {
      gather<Value>(sample, out, [](const char* from, std::byte* to) { std::memcpy(to, from, sizeof(Value)); });
    }
  }

  template <typename Value, typename Copy>
  void gather(const char* sample, std::byte* out, Copy copy) const {
    const SampleAxes axes = axes_;  // a copy, which the stores cannot alias
    const auto [channels, height, width] = axes.shape;
    // Planes of colour, which is what a caller who predicts one image waits for. With constant strides it vectorises.
    if (channels == 3 && axes.column_stride == sizeof(Value)) {
      for (int64_t y = 0; y < height; ++y, sample += axes.row_stride) {
        for (int64_t x = 0; x < width; ++x) {
          for (int64_t c = 0; c < 3; ++c, out += sizeof(Value)) {
            copy(sample + x * int64_t{sizeof(Value)} + c * axes.channel_stride, out);
          }
        }
      }
      return;
    }
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t c = 0; c < channels; ++c) {
        const char* const row = sample + y * axes.row_stride + c * axes.channel_stride;
        for (int64_t x = 0; x < width; ++x) {
          copy(row + x * axes.column_stride, out + ((y * width + x) * channels + c) * sizeof(Value));
        }
      }
    }
  }

  // Of a large array, only a few evenly spread ones, so that opening it stays quick.
  uint64_t hash_samples() const {
    constexpr int64_t most_bytes_in_full = 64 << 20, bytes_of_a_larger_one = 1 << 20;
    std::string stored(info_.stored_bytes(), '\0');
    const int64_t size = std::ssize(stored);
    const bool in_full = info_.samples <= most_bytes_in_full / size;
    const int64_t step = in_full ? 1 : base::ceil_div(info_.samples, base::ceil_div(bytes_of_a_larger_one, size));
    uint64_t hash = base::hash_bytes(base::format_shape(info_.shape), info_.samples);
    for (int64_t index = 0; index < info_.samples; index += step) {
      convert(&array_.file.bytes[index * array_.strides[0]], std::as_writable_bytes(std::span(stored)));
      hash = base::hash_bytes(stored, hash);
    }
    return hash;
  }

  Array array_;
  SampleAxes axes_;
  std::function<std::string(int64_t)> name_sample_;
};

}  // namespace

std::shared_ptr<const Dataset> images_from_array(Array array, ArrayImageOptions options) {
  if (array.type.is_text()) array.file.reject("holds text where pixels are wanted; are images and labels swapped?");
  return std::make_shared<ArrayImages>(std::move(array), std::move(options));
}

}  // namespace convoy::data
