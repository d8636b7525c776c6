#include "core/ir/ops/update.hpp"

#include <algorithm>
#include <limits>

#include "core/ir/recipe.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::ir {
namespace {

// What the kernel does for an optimizer. No case is a default, so the compiler names an optimizer that is left out.
struct UpdateRule {
  bool adam = false, decoupled_decay = false, momentum = false;
};

UpdateRule rule_of(const config::OptimizerSpec& optimizer) {
  switch (optimizer.type) {
    case config::OptimizerType::sgd:
      return {.momentum = optimizer.momentum != 0};
    case config::OptimizerType::adam:
      return {.adam = true};
    case config::OptimizerType::adamw:
      return {.adam = true, .decoupled_decay = true};
  }
  throw std::logic_error("an optimizer has no update rule");
}

// A CPU runs a few lone work-items with wide vectors, and a GPU a group for each tile.
KernelLaunch update_launch(const runtime::Abilities& device, const UpdateBucket& bucket, const std::string& kernel,
                           const Arguments& arguments) {
  const bool is_cpu = device.kind == runtime::DeviceKind::cpu;
  const int group_size = is_cpu ? 1 : device.power_of_two_group(256);
  const int most_groups = is_cpu ? 4 * device.compute_units : std::numeric_limits<int32_t>::max();
  const int groups = std::clamp(bucket.end_tile - bucket.first_tile, 1, most_groups);
  return {runtime::ProgramSource{.file = "plain/" + kernel + ".cl", .exact_division = true}
              .define("LANES", update_lanes)
              .define("WIDTH", is_cpu ? 8 : 4)
              .define("GROUP_SIZE", group_size),
          kernel,
          Arguments{Tensor{bucket.tiles}, bucket.first_tile, bucket.end_tile, Tensor{bucket.gradients}} + arguments,
          {{static_cast<size_t>(groups), 1, 1}, {static_cast<size_t>(group_size), 1, 1}}};
}

}  // namespace

std::vector<std::string> slot_names(const config::OptimizerSpec& optimizer) {
  const UpdateRule rule = rule_of(optimizer);
  if (rule.adam) return {"exp_avg", "exp_avg_sq"};
  if (rule.momentum) return {"momentum"};
  return {};
}

Operands MeasureGradients::operands() const {
  return {in(bucket.gradients, bucket.count, Content::gradient), in(bucket.tiles, 0, Content::bookkeeping),
          in(bucket.progress, 0, Content::bookkeeping), out(bucket.partials, 0, Content::bookkeeping),
          out(bucket.progress, 0, Content::bookkeeping)};
}

void MeasureGradients::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(update_launch(context.device, bucket, "measure_gradients",
                           {Tensor{bucket.partials}, first_partial, Tensor{bucket.progress}}));
}

Operands ApplyGradients::operands() const {
  Operands operands{in(bucket.gradients, bucket.count, Content::gradient),
                    in(last_gradients, 0, Content::totals),
                    in(bucket.tiles, 0, Content::bookkeeping),
                    in(bucket.partials, 0, Content::bookkeeping),
                    in(bucket.progress, 0, Content::bookkeeping),
                    out(bf16_copies, bucket.count, Content::weight),
                    out(bucket.progress, 0, Content::bookkeeping),
                    out(outcomes, 0, Content::bookkeeping)};
  for (const ValueId* array : {&weights, &slots[0], &slots[1]}) {
    operands.push_back(in(*array, bucket.count, Content::scale));
    operands.push_back(out(*array, bucket.count, Content::scale));
  }
  return operands;
}

void ApplyGradients::plain(Recipe& recipe, const KernelContext& context) const {
  const auto single = [](double value) { return static_cast<float>(value); };
  KernelLaunch launch = update_launch(
      context.device, bucket, "apply_gradients",
      {Tensor{weights}, Tensor{bf16_copies}, Tensor{slots[0]}, Tensor{slots[1]}, Tensor{bucket.partials}, partial_count,
       Tensor{last_gradients}, static_cast<uint64_t>(totals_offset), Tensor{context.graph.state},
       Tensor{bucket.progress}, Tensor{outcomes}, int32_t{on_non_finite == config::OnNonFinite::stop},
       single(optimizer.clip_norm.value_or(std::numeric_limits<double>::infinity())), single(optimizer.momentum),
       single(1 - optimizer.betas[0]), single(1 - optimizer.betas[1]), single(optimizer.eps)});
  const UpdateRule rule = rule_of(optimizer);
  launch.source.define("OUTCOME_SLOTS", outcome_slots)
      .define("ADAM", rule.adam)
      .define("DECOUPLED_DECAY", rule.decoupled_decay)
      .define("MOMENTUM", rule.momentum)
      .define("NESTEROV", rule.momentum && optimizer.nesterov);
  recipe.add(std::move(launch));
}

}  // namespace convoy::ir
