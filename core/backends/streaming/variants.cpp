#include "core/backends/streaming/finish.hpp"
#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends {
namespace streaming {
namespace {

size_t covers_moments(const Site& site) {
  const auto* op = site.op<Moments>();
  return op != nullptr && streams(site, op->extent) ? 1 : 0;
}

Recipe build_moments(const Site& site, const Tuning& tuning) {
  const Moments& op = *site.op<Moments>();
  KernelLaunch launch = launch_pass(site, {"streaming/moments.cl", "stream_moments", op.extent, nullptr, true}, tuning);
  Recipe recipe;
  const PartialSums partial =
      allocate_partial_sums(recipe, static_cast<int64_t>(launch.grid.groups[1]), op.extent.channels);
  add_arguments(launch,
                {Tensor{op.x}, partial.memory, static_cast<uint32_t>(op.extent.pixels()), Tensor{site.graph.state}});
  recipe.launches.emplace_back(std::move(launch));
  finish_moments(recipe, site, op, partial, op.x);
  return recipe;
}

constexpr Variant table[] = {
    {"pooled_stem", covers_pooled_stem, build_pooled_stem},
    {"pooled_stem_gradient", covers_pooled_stem_gradient, build_pooled_stem_gradient},
    {"classifier", covers_classifier, build_classifier},
    {"stream_backward", covers_backward, build_backward, span_tunings},
    {"stream_forward", covers_forward, build_forward, span_tunings},
    {"stream_moments", covers_moments, build_moments, span_tunings},
};

}  // namespace
}  // namespace streaming

std::span<const Variant> streaming_variants() { return streaming::table; }

}  // namespace convoy::backends
