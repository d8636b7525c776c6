#include "launcher/class_balance.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"

namespace convoy::launcher {

std::vector<ClassSize> class_sizes(const data::Splits& data) {
  const data::DatasetInfo& info = data.train->info();
  if (!info.target.is_label()) return {};
  std::vector<ClassSize> classes;
  for (int number = 0; number < info.classes; ++number) classes.push_back({class_name(info.class_names, number)});
  for (const auto& [set, count] : {std::pair{data.train, &ClassSize::train}, std::pair{data.val, &ClassSize::val}}) {
    for (int64_t index = 0; set && index < set->info().samples; ++index) {
      if (const int label = set->label(index); label >= 0 && label < info.classes) ++(classes[label].*count);
    }
  }
  return classes;
}

std::string class_sizes_as_text(std::vector<ClassSize> classes) {
  constexpr size_t at_each_end = 10;
  const bool is_long = classes.size() > 2 * at_each_end + 1;
  if (is_long) std::ranges::stable_sort(classes, {}, &ClassSize::train);
  std::vector<std::vector<std::string>> rows{{"class", "training", "validation"}};
  for (const auto& [name, train, val] : classes) {
    rows.push_back({name, base::format_count(train), base::format_count(val)});
  }
  if (is_long) {
    rows[at_each_end + 1] = {fmt::format("({} more)", classes.size() - 2 * at_each_end), "...", "..."};
    rows.erase(rows.begin() + at_each_end + 2, rows.end() - at_each_end);
  }
  return format_table(rows, "lrr");
}

Json class_sizes_as_json(const std::vector<ClassSize>& classes) {
  Json list = Json::array();
  for (const auto& [name, train, val] : classes) list.push_back({{"name", name}, {"train", train}, {"val", val}});
  return list;
}

void warn_of_imbalance(std::vector<ClassSize> classes, const config::Experiment& experiment, const base::Log& log) {
  constexpr int64_t marked_ratio = 4;
  const config::LossSpec& loss = experiment.loss;
  const bool resamples = experiment.data.sampling == config::Sampling::balanced;
  if (resamples && loss.balanced) {
    log.warning("data.sampling and the loss's class_weights are both balanced, so rare classes count doubly; keep one");
  }
  std::erase_if(classes, [](const ClassSize& one) { return one.train == 0; });
  const bool reweights =
      loss.balanced || !loss.class_weights.empty() || !loss.pos_weight.empty() || loss.focal_gamma > 0;
  if (resamples || reweights || classes.empty()) return;
  const auto [rarest, commonest] = std::ranges::minmax(classes, {}, &ClassSize::train);
  if (commonest.train < marked_ratio * rarest.train) return;
  log.warning(fmt::format(
      "data.train: the classes are imbalanced, with {} samples of '{}' and {} of '{}', so a model may neglect the rare "
      "ones; set data.sampling: balanced, and train.monitor: val_balanced_accuracy",
      base::format_count(commonest.train), printable(commonest.name), base::format_count(rarest.train),
      printable(rarest.name)));
}

}  // namespace convoy::launcher
