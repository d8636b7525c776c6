#include "core/backends/cpu/batched_product.hpp"

#include "core/backends/composed_products.hpp"
#include "core/backends/cpu/rows.hpp"

namespace convoy::backends::cpu {
namespace {

void append_panel_products(Recipe& recipe, const KernelContext& context, const plain::Products& sizes,
                           const plain::Matrices& a, const plain::Matrices& b, const plain::Matrices& c) {
  add_launch(recipe, program(context, "batched_product.cl"), "batched_product",
             {pieces(sizes.columns, int64_t{2} * vector_width(context)), sizes.outer * sizes.inner, 1},
             {a.arguments(), b.arguments(), c.arguments(), sizes.arguments()});
}

Extent scores_extent(const KernelContext& context, int64_t rows, int width) {
  return {context.graph.samples, 1, static_cast<int>(rows / context.graph.samples), width};
}

void append_row_softmax(Recipe& recipe, const KernelContext& context, const Argument& memory, int64_t rows, int width) {
  add_row_launch(recipe, context, scores_extent(context, rows, width), "softmax", {memory, memory});
}

void append_row_softmax_gradient(Recipe& recipe, const KernelContext& context, const Argument& dy, const Argument& y,
                                 int64_t rows, int width) {
  add_row_launch(recipe, context, scores_extent(context, rows, width), "softmax_gradient", {dy, y, dy});
}

}  // namespace

Variant batched_product_variant() {
  return {"cpu_batched_product",
          [](const Site& site) -> size_t { return multiplies_activations(site) && can_run(site); },
          [](const Site& site, const Tuning&) {
            return build_with_kernels(site, {append_panel_products, append_row_softmax, append_row_softmax_gradient});
          }};
}

}  // namespace convoy::backends::cpu
