#include "core/plan/optimizer/optimizer_groups.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "core/layers/model.hpp"

namespace convoy::plan {
namespace {

using config::OptimizerType;

// A tensor's layer up to its first run of numbers: "blocks.3" of "blocks.3.attn.qkv", "layer1.0" of "layer1.0.conv2".
// Empty if it has no number.
std::string numbered_block(const std::string& layer) {
  constexpr const char* digits = "0123456789";
  std::istringstream parts(layer);
  std::string block;
  bool is_numbered = false;
  for (std::string part; std::getline(parts, part, '.');) {
    if (is_numbered && part.find_first_not_of(digits) != std::string::npos) break;
    block += part + '.';
    is_numbered = part.find_last_not_of(digits) + 1 != part.size();
  }
  return is_numbered ? block : "";
}

// By parameter, from 0. Neighbours that have no number share a block, and a name with no dot joins the one before it.
std::vector<int> block_depths(std::span<const ir::Parameter> parameters) {
  std::vector<int> depths;
  std::string last_block;
  for (const ir::Parameter& parameter : parameters) {
    const size_t dot = parameter.name.rfind('.');
    const std::string block = dot == std::string::npos ? last_block : numbered_block(parameter.name.substr(0, dot));
    depths.push_back(depths.empty() ? 0 : depths.back() + (block != last_block ? 1 : 0));
    last_block = block;
  }
  return depths;
}

std::optional<size_t> group_of(const config::OptimizerSpec& optimizer, const std::string& tensor) {
  const auto covers = [&](const std::string& pattern) { return layers::pattern_covers(pattern, tensor); };
  for (size_t group = 0; group < optimizer.groups.size(); ++group) {
    if (std::ranges::any_of(optimizer.groups[group].match, covers)) return group;
  }
  return std::nullopt;
}

// Biases and norms are never scaled: they get SGD under LARS, and AdamW under LAMB and Muon.
ir::UpdateRule rule_for(const config::OptimizerSpec& options, const ir::Parameter& parameter) {
  ir::UpdateRule rule = ir::plain_rule(options);
  if (parameter.role != ir::ParameterRole::weight || parameter.shape.empty()) return rule;
  rule.rows = static_cast<int32_t>(parameter.transposed ? parameter.taps : parameter.shape[0]);
  rule.columns = static_cast<int32_t>(parameter.count() / rule.rows);
  rule.trust_coefficient = static_cast<float>(options.trust_coefficient);
  if (options.type == OptimizerType::lars) rule.scaling = ir::UpdateRule::lars;
  if (options.type == OptimizerType::lamb) rule.scaling = ir::UpdateRule::lamb;
  if (options.type == OptimizerType::muon && std::min(rule.rows, rule.columns) > 1) {
    rule.scaling = ir::UpdateRule::muon;
    rule.adam = 0;
    rule.has_momentum = 1;
    rule.nesterov = options.nesterov;
    rule.renormalize = options.renormalize;
  }
  return rule;
}

}  // namespace

TensorOptimizers tensor_optimizers(const config::OptimizerSpec& optimizer, std::span<const ir::Parameter> parameters) {
  std::vector<config::OptimizerSpec> of_groups;
  for (const config::OptimizerGroup& group : optimizer.groups) of_groups.push_back(options_of(group, optimizer));
  const std::vector<int> depths = block_depths(parameters);
  TensorOptimizers tensors;
  for (size_t index = 0; index < parameters.size(); ++index) {
    const ir::Parameter& parameter = parameters[index];
    const std::optional<size_t> group = group_of(optimizer, parameter.name);
    const config::OptimizerSpec& options = group ? of_groups[*group] : optimizer;
    const bool decays = parameter.role == ir::ParameterRole::weight || options.decay_norm_and_bias;
    TensorOptimizer tensor{rule_for(options, parameter), static_cast<float>(decays ? options.weight_decay : 0),
                           options.ns_steps, group};
    tensor.rule.lr_factor =
        static_cast<float>((optimizer.lr > 0 ? options.lr / optimizer.lr : 1) *
                           std::pow(optimizer.layer_decay.value_or(1), depths.back() - depths[index]));
    tensors[parameter.name] = tensor;
  }
  return tensors;
}

bool is_uniform(const config::OptimizerSpec& optimizer) {
  const OptimizerType type = optimizer.type;
  const bool is_plain = type == OptimizerType::sgd || type == OptimizerType::adam || type == OptimizerType::adamw;
  return is_plain && optimizer.groups.empty() && !optimizer.layer_decay;
}

}  // namespace convoy::plan
