// A segmentation's cross-entropy, by kernels/streaming/pixel_loss.cl.

#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"
#include "core/ir/plain.hpp"

namespace convoy::backends::streaming {

size_t covers_pixel_loss(const Site& site) {
  constexpr int most_classes = 32;
  const auto* op = site.op<WeightedCrossEntropy>();
  return op != nullptr && op->extent.pixels() > 1 && op->extent.channels <= most_classes && op->dice == 0 &&
         op->focal_gamma == 0 && op->extent.rows() < int64_t{1} << 31 && streams(site, op->extent);
}

Recipe build_pixel_loss(const Site& site, const Tuning& /*tuning*/) {
  constexpr int64_t most_groups = 1024;
  const WeightedCrossEntropy& op = *site.op<WeightedCrossEntropy>();
  const int items = site.target.device.power_of_two_group(256), classes = op.extent.channels;
  const int64_t groups = std::min(base::ceil_div(op.extent.rows(), items), most_groups);
  runtime::ProgramSource source = streaming_source(site, "streaming/pixel_loss.cl");
  source.define("CLASSES", classes).define("WIDTH", std::gcd(classes, 8));
  source.defines["WEIGHTS"] =
      weight_list(site, op.class_weights.empty() ? std::vector(classes, 1.0) : op.scaled_weights());
  Recipe recipe;
  plain::append_with_totals(recipe, site, groups, op.totals, [&](const Argument& totals) {
    return plain::launch_over(groups * items, source, "pixel_cross_entropy",
                              {Tensor{op.scores}, Tensor{op.labels}, Tensor{op.dscores},
                               static_cast<float>(op.label_smoothing), static_cast<uint32_t>(op.extent.pixels()),
                               static_cast<uint32_t>(op.extent.rows()), totals, Tensor{site.graph.state}},
                              items);
  });
  return recipe;
}

}  // namespace convoy::backends::streaming
