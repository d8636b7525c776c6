// The rows of the `optimizer` and `schedule` sections.

#include "core/config/keys.hpp"

namespace convoy::config {
namespace {

constexpr Range iteration_count{.low = 1, .high = 99}, inner_share{.high = 1, .low_open = true, .high_open = true};

Field group_field(OptimizerGroup& group) {
  const auto type = [](OptimizerType& value) { return enum_field(value, optimizer_names()); };
  const auto betas = [](std::array<double, 2>& values) { return pair_field(values, fraction); };
  const char* const own = "in place of the optimizer's";
  return section_field({
      {"match", "names or globs of layers or tensors", list_of(group.match, text_field, 0, true)},
      {"type", own, optional_of(group.type, type)},
      {"lr", own, optional_real(group.lr, not_negative)},
      {"momentum", own, optional_real(group.momentum, fraction)},
      {"nesterov", own, optional_of(group.nesterov, boolean_field)},
      {"betas", own, optional_of(group.betas, betas)},
      {"eps", own, optional_real(group.eps, positive)},
      {"weight_decay", own, optional_real(group.weight_decay, not_negative)},
      {"decay_norm_and_bias", own, optional_of(group.decay_norm_and_bias, boolean_field)},
      {"trust_coefficient", own, optional_real(group.trust_coefficient, positive)},
      {"ns_steps", own, optional_integer(group.ns_steps, iteration_count)},
      {"renormalize", own, optional_of(group.renormalize, boolean_field)},
      {"start_epoch", "the first epoch that trains them; epochs count from 1",
       integer_field(group.start_epoch, positive)},
  });
}

}  // namespace

Field optimizer_field(OptimizerSpec& optimizer) {
  const auto set_defaults = [&optimizer](const Node&) { optimizer = default_optimizer(optimizer.type); };
  std::vector<Key> keys{
      {"type", "the update rule", then(enum_field(optimizer.type, optimizer_names()), set_defaults)},
      {"lr", "the learning rate; the default follows the type", real_field(optimizer.lr, not_negative)},
      {"momentum", "share of the last update kept", real_field(optimizer.momentum, fraction)},
      {"nesterov", "Nesterov's momentum", boolean_field(optimizer.nesterov)},
      {"betas", "decay of the two moments", pair_field(optimizer.betas, fraction)},
      {"eps", "added to the divisor", real_field(optimizer.eps, positive)},
      {"weight_decay", "L2 decay; decoupled for adamw, lamb and muon",
       real_field(optimizer.weight_decay, not_negative)},
      {"decay_norm_and_bias", "decay biases and norm layers too", boolean_field(optimizer.decay_norm_and_bias)},
      {"clip_norm", "scale the whole gradient down to this norm", optional_real(optimizer.clip_norm, positive)},
      {"trust_coefficient", "a gradient's norm, as a share of its tensor's",
       real_field(optimizer.trust_coefficient, positive)},
      {"ns_steps", "Newton-Schulz iterations", integer_field(optimizer.ns_steps, iteration_count)},
      {"renormalize", "keep each matrix at the norm of unit rows", boolean_field(optimizer.renormalize)},
      {"layer_decay", "each block's rate, as a share of the next one's",
       optional_real(optimizer.layer_decay, {.high = 1, .low_open = true})},
      {"groups", "other options for some tensors; the first that matches wins", list_of(optimizer.groups, group_field)},
  };
  for (Key& key : keys) {
    if (const auto types = types_that_take(key.name); !types.empty()) key.only_if = {"type", types};
  }
  return section_field(keys);
}

Field schedule_field(ScheduleSpec& schedule) {
  constexpr Role fixed = Role::arithmetic;
  const Condition warms_up{"type", {"constant", "cosine", "linear", "step"}},
      falls{"type", {"cosine", "linear", "step"}};
  const Condition step{"type", {"step"}}, cycle{"type", {"one_cycle"}}, piecewise{"type", {"piecewise"}};
  const auto epoch = [](int& value) { return integer_field(value, not_negative); };
  const auto point = [](std::array<double, 2>& values) { return pair_field(values, not_negative); };
  return section_field({
      {"type", "how the learning rate moves", enum_field(schedule.type, schedule_names())},
      {"warmup_epochs", "epochs of linear rise at the start", real_field(schedule.warmup_epochs, {.high = 1e9}), fixed,
       warms_up},
      {"min_lr", "the rate that it falls to", real_field(schedule.min_lr, not_negative), fixed, falls},
      {"milestones", "epochs after which the rate drops", list_of(schedule.milestones, epoch, 0, true), fixed, step},
      {"gamma", "the factor at each milestone", real_field(schedule.gamma, not_negative), fixed, step},
      {"pct_start", "share of the run in which the rate rises", real_field(schedule.pct_start, inner_share), fixed,
       cycle},
      {"div_factor", "the peak rate over the first", real_field(schedule.div_factor, positive), fixed, cycle},
      {"final_div_factor", "the first rate over the last", real_field(schedule.final_div_factor, positive), fixed,
       cycle},
      {"points", "[epochs, factor of the rate] pairs, joined by straight lines", list_of(schedule.points, point), fixed,
       piecewise},
  });
}

}  // namespace convoy::config
