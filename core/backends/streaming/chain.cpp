// Which ops make a chain.

#include "core/backends/streaming/chain.hpp"

#include <algorithm>
#include <set>

#include "core/backends/broadcasts.hpp"
#include "core/backends/streaming/passes.hpp"
#include "core/ir/ops/drop_samples.hpp"
#include "core/ir/ops/multiply.hpp"
#include "core/ir/ops/pointwise.hpp"

namespace convoy::backends::streaming {
namespace {

bool is_global_average(const PoolShape& shape) {
  const Window& window = shape.window;
  return shape.kind == PoolKind::average && shape.output.pixels() == 1 && window.height == shape.input.height &&
         window.width == shape.input.width && window.pad_top == 0 && window.pad_left == 0 && window.dilation_h == 1 &&
         window.dilation_w == 1;
}

std::optional<Link> scatter_link(const Scatter& op) {
  const ViewShape& shape = op.shape;
  if (const int channels = broadcast_channels(shape)) return Link{shape.output, channels, !shape.shared, true};
  const auto repeats = [](const View::Axis& axis) { return axis.stride == 0; };
  if (shape.shared || std::ranges::any_of(shape.view.simplified().axes, repeats)) return {};
  return Link{.extent = shape.input, .viewed = op.y};
}

bool on_cpu(const Site& site) { return site.target.device.kind == runtime::DeviceKind::cpu; }

bool can_walk(const Site& site, const Link& link) {
  const auto is_short = [](int64_t count) { return count < int64_t{1} << 32; };
  return site.graph.storage_type != base::DType::f64 && (on_cpu(site) || streams(site, link.extent)) &&
         is_short(link.extent.count()) && (link.viewed == no_value || is_short(site.value(link.viewed).count)) &&
         (!link.by_sample || streams_by_sample(link.extent));
}

// A check can make up positive values only for a chain's first op, and a step would magnify the rounding before it.
bool must_lead(const Op& op) {
  return needs_positive_input(op) || (op.as<Pointwise>() && op.as<Pointwise>()->formula.kind == Formula::Kind::step);
}

struct ChainRun {
  size_t count = 0;
  size_t second_pass = 0;  // a NormalizeGradient that waits for sums of this chain; 0 if there is none
  Link whole;
};

ChainRun match_chain(const Site& site) {
  constexpr size_t most_ops = 12, most_sums = 2;  // for the registers' sake
  ChainRun run;
  std::set<ValueId> written, summed;
  for (size_t sums = 0; run.count < std::min(site.ops.size(), most_ops); ++run.count) {
    const Op& op = site.ops[run.count];
    const std::optional<Link> link = link_of(op);
    if (!suits_chain(op, site.target.device) || !can_walk(site, *link)) break;
    if (written.contains(link->viewed)) break;
    if (run.count == 0) run.whole = *link;
    if (link->extent.count() != run.whole.extent.count() || link->extent.samples != run.whole.extent.samples) break;
    if (link->channels != 0 && run.whole.channels != 0 && link->channels != run.whole.channels) break;
    if (link->sums && ++sums > most_sums) break;
    if (run.count > 0 && must_lead(op)) break;
    if (const auto waits = std::ranges::count_if(inputs_of(op), [&](ValueId id) { return summed.contains(id); })) {
      const auto* gradient = op.as<NormalizeGradient>();
      if (waits > 1 || gradient == nullptr || !summed.contains(gradient->sums) || run.second_pass != 0) break;
      run.second_pass = run.count;
    }
    run.whole.channels = std::max(run.whole.channels, link->channels);
    run.whole.by_sample = run.whole.by_sample || link->by_sample;
    for (const ValueId id : outputs_of(op)) {
      written.insert(id);
      if (link->sums) summed.insert(id);
    }
  }
  return run;
}

}  // namespace

std::optional<Link> link_of(const Op& op) {
  if (op.as<Add>() || op.as<Multiply>() || op.as<Pointwise>() || op.as<PointwiseGradient>() ||
      (op.as<Activate>() && op.as<Activate>()->mask == no_value) ||
      (op.as<ActivateGradient>() && op.as<ActivateGradient>()->mask == no_value)) {
    return Link{operands_of(op).front().extent};
  }
  if (op.as<Normalize>() || op.as<NormalizeSums>() || op.as<NormalizeGradient>()) {
    const Extent extent = operands_of(op).front().extent;
    return Link{.extent = extent, .channels = extent.channels, .sums = op.as<NormalizeSums>() != nullptr};
  }
  if (const auto* drop = op.as<DropSamples>()) return Link{.extent = drop->extent, .by_sample = true};
  if (const auto* pool = op.as<Pool>(); pool != nullptr && is_global_average(pool->shape)) {
    return Link{pool->shape.input, pool->shape.input.channels, true, true};
  }
  if (const auto* pool = op.as<PoolGradient>(); pool != nullptr && is_global_average(pool->shape)) {
    return Link{pool->shape.input, pool->shape.input.channels, true, false, pool->dy};
  }
  if (const auto* gather = op.as<Gather>()) {
    const int channels = broadcast_channels(gather->shape);
    return Link{gather->shape.output, channels, channels > 0 && !gather->shape.shared, false, gather->x};
  }
  return op.as<Scatter>() ? scatter_link(*op.as<Scatter>()) : std::nullopt;
}

bool suits_chain(const Op& op, const runtime::Abilities& device) {
  const bool on_any_device = op.as<Add>() || op.as<Multiply>() || op.as<DropSamples>() || op.as<Gather>() ||
                             op.as<Scatter>() || op.as<Pointwise>() || op.as<PointwiseGradient>();
  return link_of(op) && (on_any_device || device.kind != runtime::DeviceKind::cpu);
}

size_t covers_chain(const Site& site) {
  // The kernels that are written by hand keep what they can do, except a large global pool, for which they have one
  // work-item for each piece of the output.
  constexpr int most_pooled_by_one_item = 64;
  const size_t count = match_chain(site).count;
  if (on_cpu(site)) {
    return std::ranges::all_of(site.ops.first(count), [](const Op& op) { return op.as<Add>() != nullptr; }) ? 0 : count;
  }
  const auto* pool = site.op<Pool>();
  const bool pools_much = pool != nullptr && pool->shape.window.taps() > most_pooled_by_one_item;
  return count > 0 && (pools_much || count > std::max(covers_forward(site), covers_backward(site))) ? count : 0;
}

std::vector<Tuning> chain_tunings(const Site& site) {
  if (on_cpu(site)) {
    // A work-group is one item, with a piece from each of 32 rows. The cache keeps those for the next piece's item.
    const int groups = static_cast<int>(base::ceil_div(link_of(site.ops.front())->extent.count(), 256));
    return {{{"items", 1}, {"batch", 1}, {"groups", groups}, {"summing_groups", groups / 4 + 1}}};
  }
  // A chain has more to set up and to hold than the other passes, so it wants smaller and longer work-groups.
  std::vector<Tuning> tunings = span_tunings(site);
  std::swap(tunings[0], *std::ranges::find(tunings, 128, [](const Tuning& tuning) { return tuning.at("items"); }));
  return tunings;
}

Recipe build_chain(const Site& site, const Tuning& tuning) {
  const ChainRun run = match_chain(site);
  const Extent& extent = run.whole.extent;
  const int64_t sample_size = extent.pixels() * extent.channels;
  const int channels = run.whole.channels != 0 ? run.whole.channels : static_cast<int>(std::gcd(sample_size, 256));
  const Pass pass{.file = "streaming/chain.cl",
                  .kernel = "stream_chain",
                  .extent = {extent.samples, 1, static_cast<int>(sample_size / channels), channels},
                  .by_sample = run.whole.by_sample};
  Recipe recipe;
  if (run.second_pass != 0) add_chain_pass(recipe, site, tuning, pass, 0, run.second_pass);
  add_chain_pass(recipe, site, tuning, pass, run.second_pass, run.count);
  return recipe;
}

}  // namespace convoy::backends::streaming
