#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/image_set.hpp"
#include "core/data/sources/labels/label_texts.hpp"

namespace convoy::data {
namespace {

std::string element_place(const Array& array, int64_t sample) { return fmt::format("{}[{}]", array.file.name, sample); }

const char* first_element(const Array& array, int64_t sample) { return &array.file.bytes[sample * array.strides[0]]; }

std::string text_element(const Array& array, int64_t sample) {
  const std::string_view bytes(first_element(array, sample), array.type.size);
  std::string text = array.type.kind == ElementKind::byte_text
                         ? base::to_utf8(bytes.substr(0, bytes.find('\0')))
                         : base::decode_text(bytes, array.type.big_endian ? "UTF-32BE" : "UTF-32LE", sizeof(char32_t));
  std::erase(text, '\0');
  return text;
}

Labels labels_from_texts(const Array& array, const LabelOptions& options,
                         const std::function<std::string(int64_t)>& text) {
  LabelTexts texts;
  for (int64_t sample = 0; sample < array.sizes[0]; ++sample) {
    texts.add(text(sample), [&] { return element_place(array, sample); });
  }
  return texts.resolve(options);
}

std::vector<double> numbers_by_row(const Array& array, int64_t width) {
  const NumberLoader load = number_loader(array.type);
  std::vector<double> numbers;
  for (int64_t sample = 0; sample < array.sizes[0]; ++sample) {
    for (int64_t column = 0; column < width; ++column) {
      numbers.push_back(load(first_element(array, sample) + column * array.strides.back()));
    }
  }
  return numbers;
}

Labels numbered_classes(const Array& array, const std::vector<double>& numbers, const LabelOptions& options) {
  // Listed classes may be numbers of any kind, such as -1 and 1.
  if (!options.known_names.empty() && !are_class_numbers(numbers, options.ignore_index)) {
    return labels_from_texts(array, options, [&](int64_t sample) { return fmt::format("{}", numbers[sample]); });
  }
  Labels labels;
  for (int64_t sample = 0; sample < std::ssize(numbers); ++sample) {
    if (!add_class_number(labels, numbers[sample], options.ignore_index))
      reject_class_number(element_place(array, sample), numbers[sample]);
  }
  return labels;
}

// Stops at the first row that is not one-hot.
Labels one_hot_classes(std::span<const double> numbers, int width) {
  Labels labels{.classes = width};
  for (; !numbers.empty(); numbers = numbers.subspan(width)) {
    const std::optional<int> hot = hot_column(numbers.first(width));
    if (!hot) break;
    labels.values.push_back(*hot);
  }
  return labels;
}

}  // namespace

Labels labels_from_array(const Array& array, const LabelOptions& options) {
  if (array.sizes.size() > 2 || (array.type.is_text() && array.sizes.size() == 2 && array.sizes[1] > 1)) {
    array.file.reject(
        fmt::format("the shape {} is not that of labels, which are N classes, N x K numbers or N x H x W masks",
                    base::format_shape(array.sizes)));
  }
  if (array.type.is_text()) {
    return labels_from_texts(array, options, [&](int64_t sample) { return text_element(array, sample); });
  }
  const int width = checked_shape(array.file.name, array.sizes.size() == 2 ? array.sizes[1] : 1, 1, 1).channels;
  const std::vector<double> numbers = numbers_by_row(array, width);
  const bool floats = array.type.kind == ElementKind::floating;
  const auto has_fraction = [](double number) { return std::isfinite(number) && number != std::floor(number); };
  if (width == 1 && !(floats && options.wants_targets) && std::ranges::none_of(numbers, has_fraction)) {
    return numbered_classes(array, numbers, options);
  }
  if (width > 1 && !options.wants_targets && !options.wants_tags) {
    Labels labels = one_hot_classes(numbers, width);
    if (std::ssize(labels.values) == array.sizes[0]) return labels;
    if (!floats) reject_not_one_hot(element_place(array, std::ssize(labels.values)));
  }
  return {.targets = {numbers.begin(), numbers.end()}, .target = config::float_target({width})};
}

LabelledImages pair_arrays(Array images, const Array& labels, const ArrayImageOptions& options,
                           const LabelOptions& label_options) {
  if (images.sizes[0] != labels.sizes[0]) {
    throw base::InputError(fmt::format("{} holds {} images but {} holds {} labels; they must be equally many",
                                       images.file.name, images.sizes[0], labels.file.name, labels.sizes[0]));
  }
  LabelledImages set{images_from_array(std::move(images), options)};
  const bool has_pixels = labels.sizes.size() > 2 && labels.sizes.size() <= 4 && !labels.type.is_text();
  set.labels = has_pixels ? pixel_targets_from_array(labels, set.images->info().shape, label_options)
                          : labels_from_array(labels, label_options);
  return set;
}

}  // namespace convoy::data
