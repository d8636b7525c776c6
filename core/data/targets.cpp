#include "core/data/targets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "core/base/error.hpp"
#include "core/data/feed/augment.hpp"
#include "core/data/worker_pool.hpp"
#include "core/layers/targets.hpp"

namespace convoy::data {
namespace {

// Calls `visit` from several threads. A sample that cannot be read is left for whoever reads it next to report.
void for_each_target(const Dataset& dataset, const std::function<void(int64_t, std::span<const float>)>& visit) {
  const DatasetInfo& info = dataset.info();
  constexpr int64_t values_at_a_time = 1 << 16;
  const int64_t samples = info.distinct_samples(), run = base::ceil_div(values_at_a_time, info.target.shape.count());
  WorkerPool::shared()->for_each(base::ceil_div(samples, run), [&](int64_t part) {
    std::vector<float> target(info.target.shape.count());
    for (int64_t index = part * run; index < std::min(samples, (part + 1) * run); ++index) {
      try {
        read_as_floats(dataset, index, target);
      } catch (const base::InputError&) {
        continue;
      }
      visit(index, target);
    }
  });
}

void require_probabilities(const Dataset& dataset) {
  for_each_target(dataset, [&](int64_t index, std::span<const float> target) {
    const auto stray = std::ranges::find_if(target, [](float value) { return !(value >= 0 && value <= 1); });
    if (stray == target.end()) return;
    throw base::InputError(fmt::format(
        "{}: its target holds {}, but binary_cross_entropy needs values from 0 to 1; save no as 0, yes as 1",
        dataset.sample_name(index), *stray));
  });
}

}  // namespace

void require_labels_below(const Dataset& dataset, int64_t outputs) {
  const DatasetInfo& info = dataset.info();
  if (info.classes <= outputs) return;
  for_each_target(dataset, [&](int64_t index, std::span<const float> target) {
    const auto label = static_cast<int64_t>(std::ranges::max(target));
    if (label < outputs) return;
    const bool named = label < std::ssize(info.class_names);
    throw base::InputError(
        fmt::format("{}: the label {}{} is out of range for {} classes (0 to {}); correct the label, {}or give the "
                    "model {} outputs",
                    dataset.sample_name(index), label, named ? " ('" + info.class_names[label] + "')" : "", outputs,
                    outputs - 1, info.target.is_mask() ? "make it the loss's ignore_index, " : "", info.classes));
  });
}

void require_labels_suit(const Dataset& dataset, const layers::Network& network, const config::LossSpec& loss) {
  const DatasetInfo& info = dataset.info();
  // The shapes come first, and then the sample at fault, which the count of classes cannot name.
  layers::check_labels(network, loss, info.target, 0);
  require_labels_below(dataset, layers::classes_of(layers::output_shape(network), loss.type));
  layers::check_labels(network, loss, info.target, info.classes);
  if (loss.type == config::LossType::binary_cross_entropy && info.target.has_floats()) require_probabilities(dataset);
}

std::vector<double> balanced_class_weights(const Dataset& dataset, int classes) {
  std::vector<int64_t> counts(classes);
  std::mutex mutex;
  for_each_target(dataset, [&](int64_t, std::span<const float> target) {
    const std::lock_guard lock(mutex);
    for (const float label : target) {
      if (label >= 0 && label < static_cast<float>(classes)) ++counts[static_cast<size_t>(label)];
    }
  });
  const auto total = static_cast<double>(std::accumulate(counts.begin(), counts.end(), int64_t{0}));
  base::require(total > 0, "loss.cross_entropy.class_weights: every label is the ignore_index; check that key");
  std::vector<double> weights;
  for (const int64_t count : counts) weights.push_back(count > 0 ? total / static_cast<double>(count * classes) : 0);
  return weights;
}

void warn_of_unmoved_targets(const DatasetInfo& info, const config::Experiment& experiment, const base::Log& log) {
  const bool are_tags = experiment.loss.type == config::LossType::binary_cross_entropy && !info.target.has_pixels();
  if (!info.target.has_floats() || are_tags || info.target.lies_over(info.shape)) return;
  const std::vector<config::AugmentSpec>& steps = experiment.data.augment;
  const auto moving = std::ranges::find_if(steps, moves_pixels);
  const auto warn = [&](const std::string& key) {
    log.warning(key +
                ": it moves the image but not its float targets; if those are positions, such as key points or boxes, "
                "leave out flips, crops and other moves");
  };
  if (moving != steps.end()) warn(fmt::format("data.augment[{}]", moving - steps.begin()));
  if (experiment.data.test_flips != config::Flips::none) warn("data.test_flips");
}

}  // namespace convoy::data
