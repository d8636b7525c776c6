#include "core/data/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/base/error.hpp"
#include "core/data/worker_pool.hpp"

namespace convoy::data {
namespace {

void check_sample(const Dataset& dataset, int64_t index) {
  const auto require_finite = [&](const std::vector<float>& values, const char* part) {
    if (std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); })) return;
    throw base::InputError(fmt::format("{}: its {} holds a NaN or an infinity", dataset.sample_name(index), part));
  };
  const DatasetInfo& info = dataset.info();
  std::vector<float> values(base::ceil_div(static_cast<int64_t>(info.stored_bytes()), sizeof(float)));
  dataset.read_stored(index, std::as_writable_bytes(std::span(values)).first(info.stored_bytes()));
  if (info.pixel_type == PixelType::f32) require_finite(values, "image");
  if (info.target.is_label()) return;
  values.resize(info.target.shape.count());
  dataset.read_target(index, values);
  require_finite(values, "target");
}

bool is_unit_range(PixelRange range) { return range[0] >= 0 && range[1] <= 1; }

// Samples differ, so only a gross difference counts.
bool scales_differ(PixelRange given, PixelRange trained) {
  constexpr float gross = 16;
  const float given_size = std::max(-given[0], given[1]), trained_size = std::max(-trained[0], trained[1]);
  if (is_unit_range(trained)) return given[0] < -0.5F || given[1] > 2;
  return is_unit_range(given) ? trained_size > gross : given_size > gross * trained_size;
}

bool looks_like_unscaled_bytes(const DatasetInfo& info, PixelRange given, const config::NormalizeSpec& normalize) {
  const auto is_large = [](double value) { return value > 1; };
  return info.shape.height > 1 && given[0] >= 0 && given[1] > 32 && given[1] <= 255 &&
         std::ranges::none_of(normalize.mean, is_large) && std::ranges::none_of(normalize.std, is_large);
}

}  // namespace

std::vector<BadSample> find_bad_samples(const Dataset& dataset) {
  std::vector<BadSample> found;
  std::mutex mutex;
  WorkerPool::shared()->for_each(dataset.info().distinct_samples(), [&](int64_t index) {
    try {
      check_sample(dataset, index);
    } catch (const base::InputError& error) {
      const std::lock_guard lock(mutex);
      found.push_back({index, error.what()});
    }
  });
  std::sort(found.begin(), found.end(), [](const BadSample& a, const BadSample& b) { return a.index < b.index; });
  return found;
}

PixelRange pixel_range(const Dataset& dataset) {
  const DatasetInfo& info = dataset.info();
  if (info.pixel_type != PixelType::f32) return {0, 1};
  constexpr int64_t most_samples = 1024, most_values = 1 << 22;
  const int64_t looked_at = std::clamp<int64_t>(most_values / info.shape.count(), 1, most_samples);
  std::vector<float> pixels(info.shape.count());
  std::optional<PixelRange> range;
  for (int64_t index = 0; index < info.samples; index += base::ceil_div(info.samples, looked_at)) {
    dataset.read_image(index, pixels);
    for (const float value : pixels) {
      if (!std::isfinite(value)) continue;
      range = range ? PixelRange{std::min((*range)[0], value), std::max((*range)[1], value)} : PixelRange{value, value};
    }
  }
  return range.value_or(PixelRange{0, 1});
}

void warn_of_other_scale(const Dataset& dataset, std::optional<PixelRange> trained,
                         const config::NormalizeSpec& normalize, const base::Log& log) {
  const PixelRange given = pixel_range(dataset);
  if (trained ? !scales_differ(given, *trained) : !looks_like_unscaled_bytes(dataset.info(), given, normalize)) return;
  const std::string theirs =
      trained ? fmt::format("the training data's run from {:g} to {:g}", (*trained)[0], (*trained)[1])
              : "a model of 8-bit data expects 0 to 1";
  log.warning(fmt::format(
      "{}: the pixels of this set range from {:g} to {:g}, but {}; scale them alike. 8-bit pixels are divided by 255, "
      "and floats are not",
      dataset.sample_name(0), given[0], given[1], theirs));
}

}  // namespace convoy::data
