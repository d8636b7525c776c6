#include "core/backends/streaming/span.hpp"

#include <algorithm>

#include "core/backends/window_defines.hpp"

namespace convoy::backends::streaming {
namespace {

constexpr int finishing_channels = 64;  // in a work-group of a pass that finishes its sums

bool has_ptx(const Site& site) {
  using enum runtime::MatrixInstruction;
  const runtime::Abilities& device = site.target.device;
  return site.target.kernels != config::KernelSet::portable &&
         (device.has(mma) || (device.has(mma_sm75) && site.graph.storage_type == base::DType::f16));
}

// The spans are few, since one work-group reads all their sums. Sums by sample take a counter for each sample and
// column, but only where a sample has several spans, and then there are fewer of those than work-groups.
int64_t finishing_groups(const Pass& pass) {
  constexpr int64_t most_sums = 4096, most_groups = 528;
  static_assert(most_groups < Counters::count);
  const int64_t spans = most_sums / std::min(pass.extent.channels, finishing_channels);
  return std::min(spans * base::ceil_div(pass.extent.channels, finishing_channels), most_groups);
}

}  // namespace

bool streams(const Site& site, const Extent& extent) {
  return site.target.device.kind != runtime::DeviceKind::cpu && site.graph.storage_type != base::DType::f64 &&
         site.target.device.max_work_group >= 32 && extent.count() < int64_t{1} << 32;
}

bool streams(const Site& site, const PoolShape& shape) {
  const Window& window = shape.window;
  return streams(site, shape.input) && streams(site, shape.output) && window.dilation_h == 1 &&
         window.dilation_w == 1 && (shape.kind == PoolKind::average || window.taps() <= 256);
}

runtime::ProgramSource streaming_source(const Site& site, const char* file) {
  return site.source(file).define("ROUNDS_IN_HARDWARE", has_ptx(site));
}

bool finishes_sums(const Site& site, const Pass& pass) {
  constexpr int64_t most_values = 4 << 20, most_for_a_group = 32 << 10, most_samples = 128;
  const bool can = has_ptx(site) || site.target.device.has(runtime::MatrixInstruction::emulated);
  const Extent& extent = pass.extent;
  return can && pass.may_finish && site.target.device.kind != runtime::DeviceKind::cpu &&
         site.target.device.max_work_group >= finishing_channels * 2 &&
         extent.channels <= finishing_groups(pass) * finishing_channels &&
         extent.count() <= std::min(most_values, finishing_groups(pass) * most_for_a_group) &&
         (!pass.by_sample || extent.samples <= most_samples);
}

KernelLaunch launch_pass(const Site& site, const Pass& pass, const Tuning& tuning) {
  const int width = pass.width();
  const int64_t samples = pass.by_sample ? pass.extent.samples : 1;  // that are cut into spans apart
  const int64_t pieces = pass.extent.channels / width, rows = pass.sample_rows() * pass.extent.samples / samples;
  const bool finishes = finishes_sums(site, pass);
  const int most_lanes = finishes ? finishing_channels / width : std::min(tuning.at("items"), 32);
  const int64_t columns = base::ceil_div(pieces, most_lanes), lanes = base::ceil_div(pieces, columns);
  const int64_t lines = std::min(site.target.device.max_work_group, tuning.at("items")) / lanes;
  // A pooling window's loads are a batch already.
  const int batch = pass.pool != nullptr ? std::max(tuning.at("batch") / 4, 1) : tuning.at("batch");
  // Cut by sample, the work-groups cannot be made to fill the device exactly once, so there are more of them.
  const int groups = pass.sums ? tuning.at("summing_groups") * (pass.by_sample ? 3 : 1) : tuning.at("groups");
  const int64_t spans = finishes ? std::max<int64_t>(finishing_groups(pass) / (columns * samples), 1)
                                 : base::ceil_div(groups, columns * samples);
  const int64_t span = base::round_up(base::ceil_div(rows, spans), lines * batch);

  runtime::ProgramSource source = streaming_source(site, pass.file);
  source.define("LANES", lanes).define("LINES", lines).define("BATCH", batch).define("DESCENDING", pass.descending);
  source.define("WIDTH", width).define("GROUP_C", pass.groups > 0 ? pass.extent.channels / pass.groups : 0);
  source.define("BY_SAMPLE", pass.by_sample).define("SIDE", pass.side).define("FINISHES", finishes);
  source.define("POOL", pass.pool == nullptr ? 0 : pass.pool->kind == PoolKind::max ? 1 : 2);
  if (pass.pool != nullptr) define_window(source, pass.pool->input, pass.pool->output, pass.pool->window);
  return {source,
          pass.kernel,
          {static_cast<uint32_t>(rows), static_cast<uint32_t>(pieces), static_cast<uint32_t>(span)},
          {{static_cast<size_t>(columns), static_cast<size_t>(samples * base::ceil_div(rows, span)), 1},
           {static_cast<size_t>(lines * lanes), 1, 1}}};
}

void add_arguments(KernelLaunch& launch, const Arguments& arguments) {
  launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
}

std::vector<Tuning> span_tunings(const Site& site) {
  const int batch = base::has_16_bits(site.graph.storage_type) ? 4 : 2;
  const auto tuning = [](int items, int rows, int groups, int summing_groups) {
    return Tuning{{"items", items}, {"batch", rows}, {"groups", groups}, {"summing_groups", summing_groups}};
  };
  return {tuning(256, batch, 16896, 528), tuning(256, batch, 4224, 792), tuning(256, 2 * batch, 4224, 264),
          tuning(128, batch, 8448, 1056), tuning(128, batch / 2, 16896, 1056)};
}

}  // namespace convoy::backends::streaming
