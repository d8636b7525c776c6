#include <algorithm>

#include "core/backends/op_run.hpp"
#include "core/backends/streaming/finish.hpp"
#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"
#include "core/backends/window_defines.hpp"

namespace convoy::backends::streaming {
namespace {

constexpr int most_filter_size = 12, most_pool_taps = 4;

int most_stem_items(const Site& site) { return std::min(site.target.device.max_work_group, 256); }

bool is_pooled_stem(const Site& site, const ConvShape& conv, const PoolShape& pool) {
  return any_algorithm(site.target, conv) && streams(site, pool) && fills_chunks(pool.input) &&
         is_tiling_max_pool(pool) && pool.window.taps() <= most_pool_taps && pool.input == conv.output &&
         conv.groups == 1 && conv.filter_size() <= most_filter_size && conv.output.channels <= most_stem_items(site) &&
         conv.input.count() < INT32_MAX;
}

runtime::ProgramSource stem_source(const Site& site, const ConvShape& conv, const PoolShape& pool, int items) {
  runtime::ProgramSource source = site.source("streaming/pooled_stem.cl");
  define_window(source, conv.input, conv.output, conv.window);
  source.define("IN_C", conv.input.channels).define("OUT_C", conv.output.channels).define("ITEMS", items);
  source.define("POOL_H", pool.window.height).define("POOL_W", pool.window.width);
  return source.define("POOLED_H", pool.output.height).define("POOLED_W", pool.output.width);
}

struct StemRun {
  OpRun run;
  const Convolve* conv = run.pass(&Convolve::x, &Convolve::y);
  const Pool* pool = run.pass(&Pool::x, &Pool::y);
  const Activate* activate = run.pass(&Activate::x, &Activate::y);
};

}  // namespace

size_t covers_pooled_stem(const Site& site) {
  const StemRun match{OpRun(site)};
  const bool found = match.conv != nullptr && match.pool != nullptr;
  return found && is_pooled_stem(site, match.conv->shape, match.pool->shape) ? match.run.count() : 0;
}

Recipe build_pooled_stem(const Site& site, const Tuning& /*tuning*/) {
  const StemRun match{OpRun(site)};
  const Extent& pooled = match.pool->shape.output;
  const int items = most_stem_items(site);
  runtime::ProgramSource source = stem_source(site, match.conv->shape, match.pool->shape, items);
  source.define("FORWARD").define("ACTIVATION", activation_code(match.activate));
  const auto groups = static_cast<size_t>(base::ceil_div(pooled.count() / 8, items));
  return {{KernelLaunch{source,
                        "pooled_stem",
                        {static_cast<uint32_t>(pooled.rows()), Tensor{match.conv->x}, Tensor{match.conv->weight},
                         Tensor{match.conv->bias}, Tensor{match.run.tip()}, Tensor{match.pool->choice},
                         tensor_of(match.activate, &Activate::mask)},
                        {{groups, 1, 1}, {static_cast<size_t>(items), 1, 1}}}}};
}

size_t covers_pooled_stem_gradient(const Site& site) {
  const auto* pool = site.op<PoolGradient>();
  const auto* conv = site.op<ConvWeightGradient>(1);
  const bool found = pool != nullptr && conv != nullptr && conv->dy == pool->dx && !site.escapes(pool->dx, 2);
  return found && is_pooled_stem(site, conv->shape, pool->shape) ? 2 : 0;
}

Recipe build_pooled_stem_gradient(const Site& site, const Tuning& /*tuning*/) {
  constexpr int64_t most_splits = 528;
  const PoolGradient& pool = *site.op<PoolGradient>();
  const ConvWeightGradient& conv = *site.op<ConvWeightGradient>(1);
  const int lines = most_stem_items(site) / pool.shape.output.channels, items = lines * pool.shape.output.channels;
  const int64_t rows = pool.shape.output.rows(), span = base::round_up(base::ceil_div(rows, most_splits), 4 * lines);
  const int64_t splits = base::ceil_div(rows, span), stride = split_stride(conv);
  Recipe recipe;
  const Scratch copies = recipe.scratch(splits * stride * sizeof(float));
  recipe.launches.emplace_back(KernelLaunch{
      stem_source(site, conv.shape, pool.shape, items).define("FORWARD", 0).define("BIAS", conv.dbias != no_value),
      "pooled_stem_gradient",
      {static_cast<uint32_t>(span), Tensor{conv.x}, Tensor{pool.dy}, Tensor{pool.choice}, copies,
       static_cast<uint32_t>(stride), Tensor{site.graph.state}},
      {{static_cast<size_t>(splits), 1, 1}, {static_cast<size_t>(items), 1, 1}}});
  sum_splits(recipe, site, conv, copies, static_cast<int>(splits));
  return recipe;
}

}  // namespace convoy::backends::streaming
