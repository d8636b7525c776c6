#include "core/config/optimizer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace convoy::config {
namespace {

std::string type_name(OptimizerType type) { return optimizer_names()[static_cast<size_t>(type)]; }

bool takes_option(OptimizerType type, const std::string& option) {
  const std::vector<std::string> types = types_that_take(option);
  return types.empty() || std::ranges::count(types, type_name(type)) > 0;
}

// Calls `visit` with each option's name, its value in the group, and its field in an optimizer.
template <typename Visit>
void for_each_option(const OptimizerGroup& group, const Visit& visit) {
  visit("lr", group.lr, &OptimizerSpec::lr);
  visit("momentum", group.momentum, &OptimizerSpec::momentum);
  visit("nesterov", group.nesterov, &OptimizerSpec::nesterov);
  visit("betas", group.betas, &OptimizerSpec::betas);
  visit("eps", group.eps, &OptimizerSpec::eps);
  visit("weight_decay", group.weight_decay, &OptimizerSpec::weight_decay);
  visit("decay_norm_and_bias", group.decay_norm_and_bias, &OptimizerSpec::decay_norm_and_bias);
  visit("trust_coefficient", group.trust_coefficient, &OptimizerSpec::trust_coefficient);
  visit("ns_steps", group.ns_steps, &OptimizerSpec::ns_steps);
  visit("renormalize", group.renormalize, &OptimizerSpec::renormalize);
}

void check_group(const OptimizerGroup& group, const OptimizerSpec& optimizer, const std::string& key) {
  base::require(!group.match.empty(), key + ": needs 'match', the names or globs of its layers or tensors");
  base::require(
      optimizer.lr > 0 || group.lr.value_or(0) == 0,
      key + ".lr: a group's rate keeps its ratio to optimizer.lr as the schedule moves, so that must be above 0");
  const OptimizerType type = group.type.value_or(optimizer.type);
  for_each_option(group, [&](const char* option, const auto& given, auto /*field*/) {
    base::require(!given || takes_option(type, option),
                  fmt::format("{}.{}: is for type {}, and this is {}; remove it", key, option,
                              base::join(types_that_take(option), " or "), type_name(type)));
  });
}

}  // namespace

std::vector<std::string> optimizer_names() { return {"sgd", "adam", "adamw", "lars", "lamb", "muon"}; }

std::vector<std::string> schedule_names() { return {"constant", "cosine", "linear", "step", "one_cycle", "piecewise"}; }

std::vector<std::string> types_that_take(const std::string& option) {
  const std::vector<std::string> with_momentum{"sgd", "lars", "muon"}, with_moments{"adam", "adamw", "lamb", "muon"};
  std::map<std::string, std::vector<std::string>> types{
      {"momentum", with_momentum},     {"nesterov", with_momentum}, {"betas", with_moments},  {"eps", with_moments},
      {"trust_coefficient", {"lars"}}, {"ns_steps", {"muon"}},      {"renormalize", {"muon"}}};
  return types[option];
}

OptimizerSpec default_optimizer(OptimizerType type) {
  switch (type) {
    case OptimizerType::sgd:
      return {};
    case OptimizerType::lars:
      return {.type = type, .lr = 1, .momentum = 0.9};
    case OptimizerType::lamb:
      return {.type = type, .lr = 0.001, .eps = 1e-6};
    case OptimizerType::muon:
      return {.type = type, .lr = 0.001, .momentum = 0.95, .nesterov = true};
    default:
      return {.type = type, .lr = 0.001};
  }
}

OptimizerSpec options_of(const OptimizerGroup& group, const OptimizerSpec& optimizer) {
  OptimizerSpec options = default_optimizer(group.type.value_or(optimizer.type));
  for_each_option(group, [&](const char* option, const auto& given, auto field) {
    options.*field = given.value_or(takes_option(optimizer.type, option) ? optimizer.*field : options.*field);
  });
  return options;
}

void check_optimizer(const OptimizerSpec& optimizer) {
  base::require(!optimizer.nesterov || optimizer.momentum > 0 || optimizer.type == OptimizerType::muon,
                "optimizer.nesterov: needs a momentum above 0");
  for (size_t index = 0; index < optimizer.groups.size(); ++index) {
    check_group(optimizer.groups[index], optimizer, fmt::format("optimizer.groups[{}]", index));
  }
}

void check_schedule(const ScheduleSpec& schedule, double lr) {
  base::require(schedule.min_lr <= lr, fmt::format("schedule.min_lr: it is above optimizer.lr, which is {}", lr));
  base::require(schedule.type != ScheduleType::piecewise || !schedule.points.empty(),
                "schedule.type: piecewise needs 'points', as in [[0, 0], [5, 1], [30, 0]]");
  const auto does_not_rise = [](const auto& first, const auto& second) { return second[0] <= first[0]; };
  base::require(std::ranges::adjacent_find(schedule.points, does_not_rise) == schedule.points.end(),
                "schedule.points: each is [epochs, factor], and the epochs must rise from one to the next");
}

}  // namespace convoy::config
