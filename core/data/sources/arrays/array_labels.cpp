#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/image_set.hpp"
#include "core/data/sources/labels/label_texts.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

std::string element_place(const Array& array, int64_t sample) { return fmt::format("{}[{}]", array.file.name, sample); }

const char* first_element(const Array& array, int64_t sample) { return &array.file.bytes[sample * array.strides[0]]; }

std::string text_element(const Array& array, int64_t sample) {
  const std::string_view bytes(first_element(array, sample), array.type.size);
  if (array.type.kind == ElementKind::byte_text) return to_utf8(bytes.substr(0, bytes.find('\0')));
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += sizeof(char32_t)) {
    const auto code = static_cast<char32_t>(read_unsigned(bytes.substr(at, sizeof(char32_t)), array.type.big_endian));
    if (code != 0) append_utf8(text, code);
  }
  return text;
}

Labels targets_from_array(const Array& array, int64_t width) {
  const NumberLoader load = number_loader(array.type);
  Labels labels{.target_width = checked_shape(array.file.name, width, 1, 1).channels};
  for (int64_t sample = 0; sample < array.sizes[0]; ++sample) {
    for (int64_t column = 0; column < width; ++column) {
      labels.targets.push_back(static_cast<float>(load(first_element(array, sample) + column * array.strides.back())));
    }
  }
  return labels;
}

}  // namespace

Labels labels_from_array(const Array& array) {
  const int64_t width = array.sizes.size() == 2 ? array.sizes[1] : 1;
  if (array.sizes.size() > 2) {
    array.file.reject(fmt::format("the shape {} is not that of labels, which are N classes or N x K float targets",
                                  base::format_shape(array.sizes)));
  }
  if (array.type.kind == ElementKind::floating) return targets_from_array(array, width);
  if (width != 1) {
    array.file.reject(fmt::format(
        "holds {} labels for each sample; save one-hot classes as labels.argmax(1), and targets for mse as floats",
        width));
  }
  if (array.type.is_text()) {
    LabelTexts texts;
    for (int64_t sample = 0; sample < array.sizes[0]; ++sample) {
      texts.add(text_element(array, sample), [&] { return element_place(array, sample); });
    }
    return texts.resolve({});
  }
  const NumberLoader load = number_loader(array.type);
  Labels labels;
  for (int64_t sample = 0; sample < array.sizes[0]; ++sample) {
    const double number = load(first_element(array, sample));
    if (!add_class_number(labels, number)) reject_class_number(element_place(array, sample), number);
  }
  return labels;
}

LabelledImages pair_arrays(Array images, const Array& labels, const ArrayImageOptions& options) {
  if (images.sizes[0] != labels.sizes[0]) {
    throw base::InputError(fmt::format("{} holds {} images but {} holds {} labels; they must be equally many",
                                       images.file.name, images.sizes[0], labels.file.name, labels.sizes[0]));
  }
  return {images_from_array(std::move(images), options), labels_from_array(labels)};
}

}  // namespace convoy::data
