#include "core/ir/ops/update.hpp"

#include <algorithm>
#include <limits>

#include "core/ir/plain.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::ir {
namespace {

// A CPU runs a few lone work-items with wide vectors, and a GPU a group for each tile.
int update_group_size(const runtime::Abilities& device) {
  return device.kind == runtime::DeviceKind::cpu ? 1 : device.power_of_two_group(256);
}

int update_width(const runtime::Abilities& device) { return device.kind == runtime::DeviceKind::cpu ? 8 : 4; }

runtime::ProgramSource update_source(const KernelContext& context, const std::string& name) {
  runtime::ProgramSource source = context.source("plain/" + name + ".cl");
  source.exact_division = true;
  return source.define("LANES", update_lanes)
      .define("IN_F16", 0)
      .define("WIDTH", update_width(context.device))
      .define("GROUP_SIZE", update_group_size(context.device));
}

// A work-group takes a tile at a time, and every so-many-th after it.
KernelLaunch launch_in_turns(const KernelContext& context, int64_t turns, const std::string& file,
                             const std::string& kernel, const Arguments& arguments) {
  const runtime::Abilities& device = context.device;
  const int most = device.kind == runtime::DeviceKind::cpu ? 4 * device.compute_units : INT32_MAX;
  const auto groups = static_cast<size_t>(std::clamp<int64_t>(turns, 1, most));
  return {update_source(context, file),
          kernel,
          arguments,
          {{groups, 1, 1}, {static_cast<size_t>(update_group_size(device)), 1, 1}}};
}

KernelLaunch launch_over_tiles(const KernelContext& context, const UpdateBucket& bucket, const std::string& file,
                               const std::string& kernel, const Arguments& arguments) {
  return launch_in_turns(
      context, bucket.end_tile - bucket.first_tile, file, kernel,
      Arguments{Tensor{bucket.tiles}, bucket.first_tile, bucket.end_tile, Tensor{bucket.gradients}} + arguments);
}

// The kernel takes STEP_PARAMETERS, then `own`.
KernelLaunch launch_step(const KernelContext& context, const UpdateStep& step, const std::string& file,
                         const std::string& kernel, const Arguments& own) {
  const auto clip_norm = static_cast<float>(step.clip_norm.value_or(std::numeric_limits<double>::infinity()));
  KernelLaunch launch = launch_over_tiles(
      context, step.bucket, file, kernel,
      Arguments{Tensor{step.weights}, Tensor{step.slots[0]}, Tensor{step.slots[1]}, Tensor{step.bucket.partials},
                step.partial_count, Tensor{step.last_gradients}, plain::as_long(step.totals_offset), Tensor{step.state},
                Tensor{step.bucket.progress}, clip_norm, Tensor{step.rules}, Tensor{step.norms}} +
          own);
  launch.source.define("IN_F16", step.in_f16);
  return launch;
}

Operands with_operands(Operands operands, const Operands& more) {
  operands.insert(operands.end(), more.begin(), more.end());
  return operands;
}

Operand reads_table(const ValueId& id) { return in(id, 0, Content::bookkeeping); }
Operand writes_table(const ValueId& id) { return out(id, 0, Content::bookkeeping); }

}  // namespace

UpdateRule plain_rule(const config::OptimizerSpec& options) {
  using enum config::OptimizerType;
  const bool has_moments = options.type != sgd && options.type != lars;
  const bool has_momentum = !has_moments && options.momentum != 0;
  return {.adam = has_moments,
          .decoupled_decay = has_moments && options.type != adam,
          .has_momentum = has_momentum,
          .nesterov = has_momentum && options.nesterov,
          .momentum = static_cast<float>(options.momentum),
          .share1 = static_cast<float>(1 - options.betas[0]),
          .share2 = static_cast<float>(1 - options.betas[1]),
          .eps = static_cast<float>(options.eps)};
}

std::vector<std::string> slot_names(const config::OptimizerSpec& optimizer) {
  std::vector<UpdateRule> rules{plain_rule(optimizer)};
  for (const config::OptimizerGroup& group : optimizer.groups)
    rules.push_back(plain_rule(options_of(group, optimizer)));
  if (std::ranges::any_of(rules, &UpdateRule::adam)) return {"exp_avg", "exp_avg_sq"};
  if (std::ranges::any_of(rules, &UpdateRule::has_momentum)) return {"momentum"};
  return {};
}

Operands MeasureGradients::operands() const {
  return {in(bucket.gradients, bucket.count, Content::gradient), reads_table(bucket.tiles),
          reads_table(bucket.progress), writes_table(bucket.partials), writes_table(bucket.progress)};
}

void MeasureGradients::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(launch_over_tiles(context, bucket, "measure_gradients", "measure_gradients",
                               {Tensor{bucket.partials}, first_partial, Tensor{bucket.progress}}));
}

Operands UpdateStep::operands() const {
  Operands operands{in(bucket.gradients, bucket.count, Content::gradient), in(last_gradients, 0, Content::totals)};
  for (const ValueId* table : {&bucket.tiles, &bucket.partials, &bucket.progress, &rules, &norms})
    operands.push_back(reads_table(*table));
  for (const ValueId* array : {&weights, &slots[0], &slots[1]})
    operands.push_back(in(*array, bucket.count, Content::scale));
  return operands;
}

Operands ApplyGradients::operands() const {
  const int64_t count = step.bucket.count;
  return with_operands(
      step.operands(),
      {reads_table(matrix), out(rounded_copies, count, Content::weight), writes_table(step.bucket.progress),
       writes_table(outcomes), out(step.weights, count, Content::scale), out(step.slots[0], count, Content::scale),
       out(step.slots[1], count, Content::scale)});
}

void ApplyGradients::plain(Recipe& recipe, const KernelContext& context) const {
  const bool by_tensor = step.rules != no_value;
  const UpdateRule rule = by_tensor ? UpdateRule{} : common_rule;
  KernelLaunch launch = launch_step(
      context, step, "apply_gradients", "apply_gradients",
      {Tensor{rounded_copies}, Tensor{matrix}, Tensor{outcomes}, int32_t{on_non_finite == config::OnNonFinite::stop},
       rule.momentum, rule.share1, rule.share2, rule.eps});
  launch.source.define("OUTCOME_SLOTS", outcome_slots)
      .define("STEPS_TO_DOUBLE", LossScale::steps_to_double)
      .define("BY_TENSOR", by_tensor)
      .define("ADAM", rule.adam)
      .define("DECOUPLED_DECAY", rule.decoupled_decay)
      .define("MOMENTUM", rule.has_momentum)
      .define("NESTEROV", rule.nesterov);
  recipe.add(std::move(launch));
}

Operands MeasureDirections::operands() const { return with_operands(step.operands(), {writes_table(tile_squares)}); }

void MeasureDirections::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(launch_step(context, step, "directions", "measure_directions", {Tensor{tile_squares}}));
}

Operands SumNorms::operands() const { return {reads_table(rules), reads_table(tile_squares), writes_table(norms)}; }

void SumNorms::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(launch_in_turns(context, base::ceil_div(rule_count, update_group_size(context.device)), "directions",
                             "sum_norms", {Tensor{rules}, rule_count, Tensor{tile_squares}, Tensor{norms}}));
}

Operands LoadMatrix::operands() const { return with_operands(step.operands(), {out(matrix, extent)}); }

void LoadMatrix::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(launch_step(context, step, "directions", "load_matrix", {Tensor{matrix}}));
}

void NewtonSchulzFactor::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(launch_in_turns(context, extent.channels, "directions", "newton_schulz_factor",
                             {Tensor{gram}, Tensor{square}, Tensor{factor}, extent.channels}));
}

Operands MoveAverages::operands() const {
  return {in(weights, count, Content::scale), reads_table(progress), in(averages, count, Content::scale),
          out(averages, count, Content::scale), out(rounded_copies, count, Content::weight)};
}

void MoveAverages::plain(Recipe& recipe, const KernelContext& context) const {
  KernelLaunch launch = launch_in_turns(context, base::ceil_div(count, update_lanes), "move_averages", "move_averages",
                                        {Tensor{weights}, Tensor{progress}, Tensor{averages}, Tensor{rounded_copies},
                                         plain::as_long(count), static_cast<float>(1 - decay)});
  launch.source.define("IN_F16", in_f16);
  recipe.add(std::move(launch));
}

}  // namespace convoy::ir
