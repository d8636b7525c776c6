#pragma once

// The public options as the typed description that a config also fills in. Each checks its ranges and throws
// base::InputError.

#include <algorithm>

#include "convoy/options.hpp"
#include "core/base/error.hpp"
#include "core/base/log.hpp"
#include "core/base/text.hpp"
#include "core/config/experiment.hpp"

namespace convoy {

config::Experiment experiment_of(const ModelOptions& options);
base::Log log_of(const ModelOptions& options);
config::OptimizerSpec optimizer_spec(const Optimizer& optimizer);
config::ScheduleSpec schedule_spec(const Schedule& schedule, double lr);
config::LossSpec loss_spec(const Loss& loss);
config::NormalizeSpec normalize_spec(const std::vector<double>& mean, const std::vector<double>& deviation);
void check_normalize(const config::NormalizeSpec& spec, base::ImageShape input);
config::Experiment with_fit_options(config::Experiment experiment, const FitOptions& options);

void require_at_least(const std::string& what, double value, double least);
void require_positive(const std::string& what, double value);
void require_between(const std::string& what, double value, double least, double most);
void require_share(const std::string& what, double value);

// `words` is in the order of the enum.
template <typename Enum>
Enum named(const std::string& what, const std::string& word, const std::vector<std::string>& words) {
  const auto found = std::ranges::find(words, base::lower_case(word));
  if (found != words.end()) return static_cast<Enum>(found - words.begin());
  throw base::InputError(what + " cannot be '" + word + "'; " + base::suggest(word, words));
}

}  // namespace convoy
