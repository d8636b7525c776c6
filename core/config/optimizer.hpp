#pragma once

// The `optimizer` and `schedule` sections of an Experiment.

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace convoy::config {

enum class OptimizerType { sgd, adam, adamw, lars, lamb, muon };

// Other options for some tensors.
struct OptimizerGroup {
  std::vector<std::string> match;
  std::optional<OptimizerType> type;
  std::optional<double> lr, momentum;
  std::optional<bool> nesterov;
  std::optional<std::array<double, 2>> betas;
  std::optional<double> eps, weight_decay;
  std::optional<bool> decay_norm_and_bias;
  std::optional<double> trust_coefficient;
  std::optional<int> ns_steps;
  std::optional<bool> renormalize;
  int start_epoch = 1;
};

struct OptimizerSpec {
  OptimizerType type = OptimizerType::sgd;
  double lr = 0.01;
  double momentum = 0;
  bool nesterov = false;
  std::array<double, 2> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool decay_norm_and_bias = true;
  std::optional<double> clip_norm;
  double trust_coefficient = 0.001;
  int ns_steps = 5;
  bool renormalize = false;
  std::optional<double> layer_decay;
  std::vector<OptimizerGroup> groups;
};

enum class ScheduleType { constant, cosine, linear, step, one_cycle, piecewise };

struct ScheduleSpec {
  ScheduleType type = ScheduleType::constant;
  double warmup_epochs = 0;
  std::vector<int> milestones;
  double gamma = 0.1;
  double min_lr = 0;
  double pct_start = 0.3, div_factor = 25, final_div_factor = 1e4;
  std::vector<std::array<double, 2>> points;  // epochs done, and a factor of the rate
};

// In the order of their enumerations.
std::vector<std::string> optimizer_names();
std::vector<std::string> schedule_names();

// The names of the types that take an option; none for one that all take.
std::vector<std::string> types_that_take(const std::string& option);

OptimizerSpec default_optimizer(OptimizerType type);

// The group's options, and for the rest the optimizer's. An option that the optimizer's type lacks has the default of
// the group's type.
OptimizerSpec options_of(const OptimizerGroup& group, const OptimizerSpec& optimizer);

// These throw base::InputError, which starts with a key, for options that do not go together.
void check_optimizer(const OptimizerSpec& optimizer);
void check_schedule(const ScheduleSpec& schedule, double lr);

}  // namespace convoy::config
