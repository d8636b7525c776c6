// translate.hpp's optimizer and schedule.

#include <fmt/core.h>

#include "api/translate.hpp"

namespace convoy {
namespace {

using config::OptimizerSpec;
using config::OptimizerType;

void check_ranges(const OptimizerSpec& spec) {
  require_at_least("compile: lr", spec.lr, 0);
  require_at_least("compile: weight_decay", spec.weight_decay, 0);
  require_share("compile: momentum", spec.momentum);
  for (const double beta : spec.betas) require_share("compile: each of betas", beta);
  require_positive("compile: eps", spec.eps);
  require_positive("compile: clip_norm", spec.clip_norm.value_or(1));
  require_positive("compile: trust_coefficient", spec.trust_coefficient);
  require_between("compile: ns_steps", spec.ns_steps, 1, 99);
  require_positive("compile: layer_decay", spec.layer_decay.value_or(1));
  require_between("compile: layer_decay", spec.layer_decay.value_or(1), 0, 1);
}

config::OptimizerGroup group_spec(const ParameterGroup& group) {
  require_at_least("compile: start_epoch", group.start_epoch, 1);
  std::optional<OptimizerType> type;
  if (!group.type.empty())
    type = named<OptimizerType>("compile: a group's type", group.type, config::optimizer_names());
  return {group.match,
          type,
          group.lr,
          group.momentum,
          group.nesterov,
          group.betas,
          group.eps,
          group.weight_decay,
          group.decay_norm_and_bias,
          group.trust_coefficient,
          group.ns_steps,
          group.renormalize,
          group.start_epoch};
}

OptimizerSpec spec_of(const std::string& name, size_t /*alternative*/) {
  return config::default_optimizer(named<OptimizerType>("compile: the optimizer", name, config::optimizer_names()));
}

// After the string, Optimizer's alternatives are in the order of OptimizerType.
template <typename Options>
OptimizerSpec spec_of(const Options& options, size_t alternative) {
  OptimizerSpec spec{.type = static_cast<OptimizerType>(alternative - 1),
                     .lr = options.lr,
                     .weight_decay = options.weight_decay,
                     .decay_norm_and_bias = options.decay_norm_and_bias,
                     .clip_norm = options.clip_norm,
                     .layer_decay = options.layer_decay};
  if constexpr (requires { options.momentum; }) {
    spec.momentum = options.momentum;
    spec.nesterov = options.nesterov;
  }
  if constexpr (requires { options.betas; }) {
    spec.betas = options.betas;
    spec.eps = options.eps;
  }
  if constexpr (std::same_as<Options, Lars>) spec.trust_coefficient = options.trust_coefficient;
  if constexpr (std::same_as<Options, Muon>) {
    spec.ns_steps = options.ns_steps;
    spec.renormalize = options.renormalize;
  }
  for (const ParameterGroup& group : options.groups) spec.groups.push_back(group_spec(group));
  return spec;
}

}  // namespace

OptimizerSpec optimizer_spec(const Optimizer& optimizer) {
  OptimizerSpec spec = std::visit([&](const auto& options) { return spec_of(options, optimizer.index()); }, optimizer);
  check_ranges(spec);
  for (const config::OptimizerGroup& group : spec.groups) check_ranges(options_of(group, spec));
  config::check_optimizer(spec);
  return spec;
}

config::ScheduleSpec schedule_spec(const Schedule& schedule, double lr) {
  using enum config::ScheduleType;
  require_at_least("fit: warmup_epochs", schedule.warmup_epochs, 0);
  require_at_least("fit: gamma", schedule.gamma, 0);
  require_at_least("fit: min_lr", schedule.min_lr, 0);
  for (const int epoch : schedule.milestones) require_at_least("fit: each of milestones", epoch, 0);
  require_positive("fit: pct_start", schedule.pct_start);
  require_share("fit: pct_start", schedule.pct_start);
  require_positive("fit: div_factor", schedule.div_factor);
  require_positive("fit: final_div_factor", schedule.final_div_factor);
  for (const auto& point : schedule.points) {
    for (const double value : point) require_at_least("fit: each number of points", value, 0);
  }
  const auto type = named<config::ScheduleType>("fit: the schedule's type", schedule.type, config::schedule_names());
  const auto require_type = [&](bool holds, const char* need) {
    base::require(holds, fmt::format("fit: {}, not '{}'", need, schedule.type));
  };
  const bool falls = type == cosine || type == linear || type == step;
  require_type(type == step || schedule.milestones.empty(), "milestones need the schedule 'step'");
  require_type(type == piecewise || schedule.points.empty(), "points need the schedule 'piecewise'");
  require_type(falls || schedule.min_lr == 0, "min_lr needs the schedule 'cosine', 'linear' or 'step'");
  require_type(falls || type == constant || schedule.warmup_epochs == 0,
               "warmup_epochs needs a schedule with no rise of its own");
  config::ScheduleSpec spec{type,
                            schedule.warmup_epochs,
                            schedule.milestones,
                            schedule.gamma,
                            schedule.min_lr,
                            schedule.pct_start,
                            schedule.div_factor,
                            schedule.final_div_factor,
                            schedule.points};
  config::check_schedule(spec, lr);
  return spec;
}

}  // namespace convoy
