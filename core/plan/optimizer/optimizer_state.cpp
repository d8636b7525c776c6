#include "core/plan/optimizer/optimizer_state.hpp"

#include <algorithm>
#include <numeric>

#include "core/ir/step_state.hpp"

namespace convoy::plan {
namespace {

constexpr int64_t smallest_tile = 2 * ir::update_lanes;
constexpr int64_t tiles_aimed_at = 4096;  // every work-group reads a partial sum for each

struct Tiling {
  std::vector<ir::UpdateTile> tiles;
  std::vector<int32_t> first_tiles;
  std::vector<TensorOptimizer> tensors;
};

// The parameters that have gradients, in the order that they lie.
std::vector<size_t> updated_parameters(const ParameterLayout& layout) {
  std::vector<size_t> order(layout.parameters.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return layout.buckets[layout.places[i].bucket].frozen; });
  const auto position = [&](size_t i) { return std::pair(layout.places[i].bucket, layout.places[i].offset); };
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return position(a) < position(b); });
  return order;
}

Tiling cut_into_tiles(const ParameterLayout& layout, const TensorOptimizers& optimizers) {
  const std::vector<size_t> order = updated_parameters(layout);
  int64_t total = 0;
  for (const size_t i : order) total += layout.parameters[i].count();
  const int64_t tile_size = std::max(smallest_tile, base::round_up(total / tiles_aimed_at, ir::update_lanes));

  Tiling tiling{.first_tiles = {0}};
  auto next = order.begin();
  for (int bucket = 0; bucket < std::ssize(layout.buckets) && !layout.buckets[bucket].frozen; ++bucket) {
    for (; next != order.end() && layout.places[*next].bucket == bucket; ++next) {
      const ir::Parameter& parameter = layout.parameters[*next];
      const bool is_statistic = parameter.role == ir::ParameterRole::running_statistic;
      const auto rule = static_cast<int32_t>(tiling.tensors.size());
      TensorOptimizer& tensor = tiling.tensors.emplace_back(optimizers.at(parameter.name));
      const float rate = is_statistic ? static_cast<float>(parameter.momentum) : tensor.weight_decay;
      const auto kind = is_statistic ? ir::UpdateTile::statistic : ir::UpdateTile::trained;
      tensor.rule.first_tile = static_cast<int32_t>(tiling.tiles.size());
      const int64_t count = parameter.count(), step = is_statistic ? count : tile_size;
      for (int64_t start = 0; start < count; start += step) {
        tiling.tiles.push_back({static_cast<uint64_t>(layout.places[*next].offset + start),
                                static_cast<int32_t>(std::min(step, count - start)), kind, rate, rule});
      }
      tensor.rule.end_tile = static_cast<int32_t>(tiling.tiles.size());
    }
    tiling.first_tiles.push_back(static_cast<int32_t>(tiling.tiles.size()));
  }
  return tiling;
}

}  // namespace

OptimizerState::OptimizerState(const runtime::Device& device, const ParameterLayout& layout,
                               const config::OptimizerSpec& optimizer, std::span<const ir::Parameter> model,
                               OtherPartials other_partials)
    : spec(optimizer), others(other_partials) {
  const Tiling tiling = cut_into_tiles(layout, tensor_optimizers(spec, model));
  first_tiles = tiling.first_tiles;
  tensors = tiling.tensors;
  host_tiles = tiling.tiles;
  const runtime::Queue queue = device.make_queue();
  const auto zeros = [&](size_t bytes) {
    runtime::Buffer buffer = device.allocate(bytes);
    queue.fill(buffer, 0);
    device_bytes += bytes;
    return buffer;
  };
  tiles = zeros(tiling.tiles.size() * sizeof(ir::UpdateTile));
  partials =
      zeros(base::round_up(others.before + first_tiles.back() + others.after + 1, ir::update_lanes) * sizeof(float));
  progress = zeros(2 * sizeof(ir::UpdateProgress));
  outcomes = zeros(ir::outcome_slots * sizeof(ir::StepOutcome));
  if (!is_uniform(spec) && !tensors.empty()) rules = zeros(tensors.size() * sizeof(ir::UpdateRule));
  const auto is_scaled = [](const TensorOptimizer& tensor) { return tensor.rule.scaling != ir::UpdateRule::none; };
  if (std::ranges::any_of(tensors, is_scaled)) norms = zeros(2 * tensors.size() * sizeof(float));
  for (const std::string& name : ir::slot_names(spec)) {
    Slot& slot = slots.emplace_back(Slot{name});
    for (size_t i = 0; i + 1 < first_tiles.size(); ++i)
      slot.buckets.push_back(zeros(layout.buckets[i].count * sizeof(float)));
  }
  write_tables(queue, INT32_MAX, std::vector<int32_t>(spec.groups.size()));
  restart_from(queue, 0);
  queue.finish();
}

void OptimizerState::enter_epoch(const runtime::Queue& queue, int epoch,
                                 std::span<const int32_t> missed_updates) const {
  const auto starts_late = [](const config::OptimizerGroup& group) { return group.start_epoch > 1; };
  if (std::ranges::any_of(spec.groups, starts_late)) write_tables(queue, epoch, missed_updates);
}

void OptimizerState::write_tables(const runtime::Queue& queue, int epoch,
                                  std::span<const int32_t> missed_updates) const {
  std::vector<ir::UpdateTile> own_tiles = host_tiles;
  for (ir::UpdateTile& tile : own_tiles) {
    const std::optional<size_t>& group = tensors[tile.rule].group;
    if (tile.kind == ir::UpdateTile::trained && group && spec.groups[*group].start_epoch > epoch)
      tile.kind = ir::UpdateTile::waiting;
  }
  queue.write_and_wait(tiles, 0, std::as_bytes(std::span(own_tiles)));
  if (!rules) return;
  std::vector<ir::UpdateRule> own_rules;
  for (const TensorOptimizer& tensor : tensors)
    own_rules.emplace_back(tensor.rule).missed_updates = tensor.group ? missed_updates[*tensor.group] : 0;
  queue.write_and_wait(rules, 0, std::as_bytes(std::span(own_rules)));
}

void OptimizerState::restart_from(const runtime::Queue& queue, int32_t updates, const ir::LossScale& loss_scale) const {
  const ir::UpdateProgress both[] = {{updates, 0, loss_scale}, {updates, 0, loss_scale}};
  queue.write_and_wait(progress, 0, std::as_bytes(std::span(both)));
}

runtime::Buffer OptimizerState::loss_factor() const {
  return progress.slice(sizeof(ir::UpdateProgress) + offsetof(ir::UpdateProgress, loss_scale.factor), sizeof(float));
}

int32_t partial_count(const ParameterLayout& layout) {
  return cut_into_tiles(layout, tensor_optimizers({}, layout.parameters)).first_tiles.back();
}

}  // namespace convoy::plan
