#include "core/data/sources/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/base/error.hpp"
#include "core/data/sources/arrays/array_sets.hpp"
#include "core/data/sources/file_list.hpp"
#include "core/data/sources/image_set.hpp"
#include "core/data/sources/paths.hpp"

namespace convoy::data {
namespace {

using Parts = std::vector<std::shared_ptr<const Dataset>>;

// Sets of one shape, end to end. Their pixel types may differ, so all are read as floats.
class JoinedImages final : public ImageSet {
 public:
  explicit JoinedImages(Parts parts) : parts_(std::move(parts)) {
    info_.shape = parts_[0]->info().shape;
    for (const auto& part : parts_) {
      starts_.push_back(info_.samples);
      info_.samples += part->info().samples;
    }
  }

  void read_stored(int64_t index, std::span<std::byte> pixels) const override {
    const size_t part = part_of(index);
    parts_[part]->read_image(index - starts_[part],
                             {reinterpret_cast<float*>(pixels.data()), pixels.size() / sizeof(float)});
  }

  std::optional<Box> original_box(int64_t index) const override {
    const size_t part = part_of(index);
    return parts_[part]->original_box(index - starts_[part]);
  }

  std::string sample_name(int64_t index) const override {
    const size_t part = part_of(index);
    return parts_[part]->sample_name(index - starts_[part]);
  }

 private:
  size_t part_of(int64_t index) const {
    return std::upper_bound(starts_.begin(), starts_.end(), index) - starts_.begin() - 1;
  }

  Parts parts_;
  std::vector<int64_t> starts_;
};

std::shared_ptr<const Dataset> open_input_array(Array array, base::ImageShape shape) {
  using Sizes = std::vector<int64_t>;
  const auto [channels, height, width] = shape;
  const bool lone_image = array.sizes == Sizes{channels, height, width} ||
                          array.sizes == Sizes{height, width, channels} ||
                          (channels == 1 && array.sizes == Sizes{height, width}) || array.sizes == Sizes{shape.count()};
  if (lone_image) {
    array.sizes.insert(array.sizes.begin(), 1);
    array.strides.insert(array.strides.begin(), std::ssize(array.file.bytes));
  }
  return images_from_array(std::move(array), {.shape = shape});
}

void add_input_images(const std::string& path, const base::Log& log, FileList& files) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  if (error) throw base::InputError(fmt::format("{}: cannot be read: {}", path, error.message()));
  if (!std::filesystem::is_directory(status)) return files.add(0, path);
  const FoundImages found = find_images(path);
  if (found.paths.empty()) throw base::InputError(path + ": this folder holds no images");
  found.report_omissions(log);
  for (const std::string& name : found.paths) files.add(0, (std::filesystem::path(path) / name).native());
}

}  // namespace

std::shared_ptr<const Dataset> open_inputs(const std::vector<std::string>& paths, const ModelInput& model,
                                           const base::Log& log) {
  constexpr size_t most_watched = 256;  // each holds a file open
  bool warned = false;
  const base::Log first_only{[&](base::Severity, std::string_view text) {
    if (!std::exchange(warned, true)) log.warning(text);
  }};
  Parts parts;
  for (auto path = paths.begin(); path != paths.end();) {
    if (names_numpy_array(*path)) {
      Array array = open_numpy_array(*path++);
      if (parts.size() >= most_watched) array.file.checked_copy = nullptr;
      parts.push_back(open_input_array(std::move(array), model.shape));
    } else {
      FileList files{RootKind::folder, {""}};
      while (path != paths.end() && !names_numpy_array(*path)) add_input_images(*path++, log, files);
      const ImageFit fit{model.shape, model.resize, model.background};
      parts.push_back(images_from_files(std::move(files), fit, Caching::never, log));
    }
    warn_of_other_scale(*parts.back(), model.pixel_range, model.normalize, first_only);
  }
  if (parts.empty()) throw base::InputError("there is no input; give image files, folders or an .npy array");
  return parts.size() == 1 ? parts[0] : std::make_shared<JoinedImages>(std::move(parts));
}

}  // namespace convoy::data
