// Products of two activations, by kernels/portable/batched_product.cl.

#include "core/backends/composed_products.hpp"
#include "core/backends/portable/algorithms.hpp"
#include "core/backends/portable/convolution.hpp"
#include "core/backends/streaming/passes.hpp"

namespace convoy::backends::portable {
namespace {

constexpr int batched_side = 64, batched_items = 64;

void append_tiled_products(Recipe& recipe, const KernelContext& context, const plain::Products& sizes,
                           const plain::Matrices& a, const plain::Matrices& b, const plain::Matrices& c) {
  runtime::ProgramSource source = context.source("portable/batched_product.cl");
  source.define("A_ALONG_DEPTH", a.column_stride == 1).define("B_ALONG_DEPTH", b.row_stride == 1);
  const int64_t tiles = sizes.outer * sizes.inner * base::ceil_div(sizes.rows, batched_side) *
                        base::ceil_div(sizes.columns, batched_side);
  recipe.add({source,
              "batched_product",
              a.arguments() + b.arguments() + c.arguments() + sizes.arguments(),
              {{static_cast<size_t>(tiles), 1, 1}, {batched_items, 1, 1}}});
}

size_t covers_batched_product(const Site& site) {
  // Smaller matrices would leave most of a tile empty.
  constexpr int least_rows = 16;
  return multiplies_activations(site) && is_gpu(site) && site.graph.storage_type != base::DType::f64 &&
         site.target.device.max_work_group >= batched_items &&
         operands_of(site.ops.front()).back().extent.width >= least_rows;
}

Recipe build_batched_product(const Site& site, const Tuning& /*tuning*/) {
  return build_with_kernels(site, streaming::with_streaming_softmax(site, {append_tiled_products}));
}

}  // namespace

Variant batched_product_variant() { return {"batched_product", covers_batched_product, build_batched_product}; }

}  // namespace convoy::backends::portable
