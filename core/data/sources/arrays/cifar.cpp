#include "core/data/sources/arrays/cifar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/paths.hpp"
#include "core/data/sources/text.hpp"

namespace convoy::data {
namespace {

constexpr int64_t cifar_side = 32, cifar_image_bytes = 3 * cifar_side * cifar_side;

struct CifarKind {
  std::string_view name, other, training_files, test_files, names_file;
  int64_t label_bytes;
  int classes;

  int64_t record_bytes() const { return label_bytes + cifar_image_bytes; }
};

CifarKind cifar_kind(config::DataFormat format) {
  if (format == config::DataFormat::cifar10) {
    return {"cifar10", "cifar100", "data_batch_*", "test_batch*", "batches.meta.txt", 1, 10};
  }
  return {"cifar100", "cifar10", "train*", "test*", "fine_label_names.txt", 2, 100};
}

void check_records(const FileBytes& file, const CifarKind& kind) {
  const std::string_view bytes = file.bytes;
  // A pickle opens with 0x80, which is no label, or in the oldest protocols with a dictionary's mark.
  if (bytes.starts_with('\x80') ||
      (bytes.size() % kind.record_bytes() != 0 && (bytes.starts_with("(d") || bytes.starts_with("}q")))) {
    file.reject("is pickled, from CIFAR's Python version; download the binary version, whose files end in .bin");
  }
  if (!bytes.empty() && bytes.size() % kind.record_bytes() == 0) return;
  if (const std::string container = describe_container(bytes); !container.empty()) file.reject("is " + container);
  file.reject(fmt::format("its {} bytes are not a whole number of {}-byte {} records; it is truncated, or is {}",
                          bytes.size(), kind.record_bytes(), kind.name, kind.other));
}

std::vector<std::string> class_names_beside(const std::string& path, const CifarKind& kind) {
  const auto list = std::filesystem::path(path).parent_path() / kind.names_file;
  if (std::error_code absent; !std::filesystem::is_regular_file(list, absent)) return {};
  std::vector<std::string> names;
  std::istringstream lines(base::to_utf8(base::read_file(list)));
  for (std::string line; std::getline(lines, line);) {
    if (!trim(line).empty()) names.emplace_back(trim(line));
  }
  if (std::ssize(names) != kind.classes) {
    throw base::InputError(
        fmt::format("{}: lists {} classes where {} has {}", list.string(), names.size(), kind.name, kind.classes));
  }
  return names;
}

}  // namespace

LabelledImages parse_cifar(const std::vector<FileBytes>& files, config::DataFormat format) {
  const CifarKind kind = cifar_kind(format);
  Labels labels{.classes = kind.classes, .names_optional = true};
  std::string pixels;
  size_t all_bytes = 0;
  for (const FileBytes& file : files) all_bytes += file.bytes.size();
  pixels.reserve(all_bytes);
  std::vector<std::pair<int64_t, std::string>> starts;
  for (const FileBytes& file : files) {
    check_records(file, kind);
    starts.emplace_back(labels.values.size(), file.name);
    for (int64_t at = 0; at < std::ssize(file.bytes); at += kind.record_bytes()) {
      const int label = labels.values.emplace_back(static_cast<uint8_t>(file.bytes[at + kind.label_bytes - 1]));
      if (label >= kind.classes) {
        throw base::InputError(fmt::format("{}[{}]: the label {} is out of range for {}, whose classes are 0 to {}",
                                           file.name, at / kind.record_bytes(), label, kind.name, kind.classes - 1));
      }
      pixels += file.bytes.substr(at + kind.label_bytes, cifar_image_bytes);
    }
  }
  const auto name_sample = [starts](int64_t index) {
    const auto file =
        std::find_if(starts.rbegin(), starts.rend(), [&](const auto& start) { return start.first <= index; });
    return fmt::format("{}[{}]", file->second, index - file->first);
  };
  Array images = dense_array(owning_bytes(files[0].name, std::move(pixels)), byte_elements,
                             {std::ssize(labels.values), 3, cifar_side, cifar_side});
  return {images_from_array(std::move(images), {config::ArrayLayout::nchw, {}, name_sample}), std::move(labels)};
}

LabelledImages read_cifar(const std::vector<std::string>& paths, config::DataFormat format, bool training) {
  const CifarKind kind = cifar_kind(format);
  std::vector<FileBytes> files;
  for (const std::string& path : paths) {
    const std::string inside = std::filesystem::path(path) / (training ? kind.training_files : kind.test_files);
    for (const std::string& file : expand_paths({std::filesystem::is_directory(path) ? inside : path})) {
      files.push_back(gunzipped(map_file(file)));
    }
  }
  LabelledImages set = parse_cifar(files, format);
  set.labels.names = class_names_beside(files[0].name, kind);
  return set;
}

}  // namespace convoy::data
