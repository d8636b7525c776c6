#include "core/data/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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
  values.resize(info.target_width);
  if (info.target_width > 0) dataset.read_target(index, values);
  require_finite(values, "target");
}

// Later samples only repeat these.
int64_t distinct_samples(const DatasetInfo& info) {
  return info.distinct_images > 0 ? info.distinct_images : info.samples;
}

}  // namespace

std::vector<BadSample> find_bad_samples(const Dataset& dataset) {
  std::vector<BadSample> found;
  std::mutex mutex;
  WorkerPool::shared()->for_each(distinct_samples(dataset.info()), [&](int64_t index) {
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

void require_labels_below(const Dataset& dataset, int64_t outputs) {
  const DatasetInfo& info = dataset.info();
  if (info.classes == 0) return;
  for (int64_t index = 0; index < distinct_samples(info); ++index) {
    const int label = dataset.label(index);
    if (label >= 0 && label < outputs) continue;
    const bool named = label >= 0 && label < std::ssize(info.class_names);
    throw base::InputError(fmt::format(
        "{}: the label {}{} is out of range for {} classes (0 to {}); correct the label, or give the model {} outputs",
        dataset.sample_name(index), label, named ? " ('" + info.class_names[label] + "')" : "", outputs, outputs - 1,
        info.classes));
  }
}

}  // namespace convoy::data
