#include "core/data/sources/labels/masks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/base/error.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/data/worker_pool.hpp"

namespace convoy::data {
namespace {

constexpr int mask_white = 255;

// Of one mask or of all, less the ignored pixels.
struct MaskCensus {
  int highest = 0;
  bool is_binary = true;  // each mask holds only 0 and 1, or only 0 and 255
  uint64_t hash = 0;
};

// Replaces the ignore_index, and refuses what is no class.
void to_classes(std::span<float> mask, std::optional<int> ignore_index, const StoredMasks& masks, int64_t index) {
  for (float& value : mask) {
    if (value == beyond_image || (ignore_index && value == static_cast<float>(*ignore_index))) {
      value = config::no_class;
    } else if (!(value >= 0 && value < config::max_mask_classes) ||
               value != static_cast<float>(static_cast<int>(value))) {
      throw base::InputError(fmt::format(
          "{}: this mask holds {}, but classes are whole numbers from 0 to {}; if it marks pixels that have no class, "
          "set the loss's ignore_index to it",
          masks.name(index), value, config::max_mask_classes - 1));
    }
  }
}

MaskCensus census_of(std::span<const float> mask) {
  const float highest = std::max(0.0F, std::ranges::max(mask));
  const auto is_either = [&](float value) { return value <= 0 || value == highest; };
  return {static_cast<int>(highest), (highest <= 1 || highest == mask_white) && std::ranges::all_of(mask, is_either),
          base::hash_bytes({reinterpret_cast<const char*>(mask.data()), mask.size_bytes()})};
}

MaskCensus take_census(const StoredMasks& masks, std::optional<int> ignore_index) {
  std::vector<MaskCensus> each(masks.count);
  std::vector<std::string> problems(masks.count);
  WorkerPool::shared()->for_each(masks.count, [&](int64_t index) {
    try {
      std::vector<float> mask = masks.read_whole(index);
      to_classes(mask, ignore_index, masks, index);
      each[index] = census_of(mask);
    } catch (const base::InputError& error) {
      problems[index] = error.what();
    }
  });
  // What is wrong with most masks is a mistake in the config.
  std::erase(problems, "");
  if (std::ssize(problems) > (masks.may_be_bad ? masks.count / 2 : 0)) throw base::InputError(problems[0]);
  MaskCensus all;
  for (const MaskCensus& one : each) {
    all = {std::max(all.highest, one.highest), all.is_binary && one.is_binary, base::extend_key(all.hash, one.hash)};
  }
  return all;
}

MaskCensus shared_census(const StoredMasks& masks, const OpenOptions& options) {
  MaskCensus census;
  const std::string bytes = options.once_per_job([&] {
    census = take_census(masks, options.ignore_index);
    return std::string(reinterpret_cast<const char*>(&census), sizeof census);
  });
  std::memcpy(&census, bytes.data(), sizeof census);
  return census;
}

}  // namespace

Labels labels_from_masks(const StoredMasks& masks, config::TargetInfo target, const OpenOptions& options) {
  const MaskCensus census = shared_census(masks, options);
  const bool white_is_one = census.is_binary && census.highest == mask_white;
  const auto read = [masks, white_is_one, ignored = options.ignore_index](int64_t index, const Crop* crop,
                                                                          std::span<float> mask) {
    masks.read(index, crop, mask);
    to_classes(mask, ignored, masks, index);
    if (white_is_one) std::ranges::replace(mask, float{mask_white}, 1.0F);
  };
  // As with image files, mending a bad one must not stop a run from resuming.
  return {.classes = white_is_one ? 2 : census.highest + 1,
          .target = target,
          .read_pixels = read,
          .pixels_fingerprint = masks.may_be_bad ? static_cast<uint64_t>(white_is_one) : census.hash};
}

}  // namespace convoy::data
