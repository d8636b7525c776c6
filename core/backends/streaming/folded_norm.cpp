#include "core/ir/ops/folded_norm.hpp"

#include <algorithm>

#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends::streaming {
namespace {

constexpr int local_bytes_per_item = 32;

int fold_items(const Site& site, int most) {
  const runtime::Abilities& device = site.target.device;
  return device.power_of_two_group(
      static_cast<int>(std::min<uint64_t>(most, device.local_bytes / local_bytes_per_item)));
}

// A product is shared among more items than it has columns.
int product_items(const Site& site, const FoldedShape& size) {
  return fold_items(site, size.channels <= 64 ? 256 : 512);
}

KernelLaunch fold_launch(const Site& site, const char* kernel, const Arguments& arguments, int rows, int items) {
  return {site.source("streaming/folded_norm.cl").define("ITEMS", items),
          kernel,
          arguments,
          {{static_cast<size_t>(rows / 4), 1, 1}, {static_cast<size_t>(items), 1, 1}}};
}

}  // namespace

size_t covers_folded_norm(const Site& site) {
  const auto* forward = site.op<FoldMoments>();
  const auto* backward = site.op<FoldMomentsGradient>();
  if (forward == nullptr && backward == nullptr) return 0;
  const FoldedShape& size = forward != nullptr ? forward->size : backward->size;
  const bool fits = size.filters % 4 == 0 && size.channels % 8 == 0 && size.channels <= product_items(site, size);
  return fits && streams(site, Extent{size.filters, 1, 1, size.channels}) ? 1 : 0;
}

Recipe build_folded_norm(const Site& site, const Tuning& /*tuning*/) {
  if (const auto* op = site.op<FoldMoments>()) {
    return {{fold_launch(site, "fold_moments", fold_arguments(site, *op), op->size.filters,
                         product_items(site, op->size))}};
  }
  const FoldMomentsGradient& op = *site.op<FoldMomentsGradient>();
  Recipe recipe;
  const Arguments arguments = fold_arguments(site, op, recipe.scratch(op.size.filters * sizeof(float)));
  const int items = product_items(site, op.size);
  recipe.add(fold_launch(site, "fold_gradient", arguments, op.size.filters, items));
  if (op.correction_weight != no_value)
    recipe.add(fold_launch(site, "fold_correction", arguments, op.size.channels, items));
  return recipe;
}

}  // namespace convoy::backends::streaming
