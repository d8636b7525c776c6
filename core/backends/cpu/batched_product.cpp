#include "core/backends/cpu/batched_product.hpp"

#include "core/backends/composed_products.hpp"
#include "core/backends/cpu/launch.hpp"

namespace convoy::backends::cpu {
namespace {

runtime::ProgramSource batched_program(const KernelContext& context) {
  return context.source("cpu/batched_product.cl").define("WIDTH", vector_width(context));
}

void append_panel_products(Recipe& recipe, const KernelContext& context, const plain::Products& sizes,
                           const plain::Matrices& a, const plain::Matrices& b, const plain::Matrices& c) {
  add_launch(recipe, batched_program(context), "batched_product",
             {pieces(sizes.columns, int64_t{2} * vector_width(context)), sizes.outer * sizes.inner, 1},
             {a.arguments(), b.arguments(), c.arguments(), sizes.arguments()});
}

void append_vector_softmax(Recipe& recipe, const KernelContext& context, const Argument& memory, int64_t rows,
                           int width) {
  add_launch(recipe, batched_program(context), "softmax", {rows, 1, 1}, {{memory, memory, width}});
}

}  // namespace

Variant batched_product_variant() {
  return {"cpu_batched_product",
          [](const Site& site) -> size_t { return multiplies_activations(site) && can_run(site); },
          build_with_products<append_panel_products, append_vector_softmax>};
}

}  // namespace convoy::backends::cpu
