#include "core/backends/cpu/implicit_gemm.hpp"

#include "core/backends/cpu/product.hpp"

namespace convoy::backends::cpu {
namespace {

Recipe build_forward(const Site& site, const Tuning&) {
  const Convolve& op = *site.op<Convolve>();
  const Epilogue epilogue = find_epilogue_with_moments(site);
  Recipe recipe;
  const Input input = add_input(recipe, site, op.shape, op.x);
  const Panels panels = add_packing(recipe, site, input.product, op.weight);
  add_product(recipe, site, input.product, input.memory, panels, epilogue);
  return recipe;
}

Recipe build_data_gradient(const Site& site, const Tuning&) {
  const ConvDataGradient& op = *site.op<ConvDataGradient>();
  const Product product = gradient_product(op.shape);
  Recipe recipe;
  const Panels panels = add_packing(recipe, site, product, op.weight);
  add_product(recipe, site, product, Tensor{op.dy}, panels, find_epilogue(site));
  return recipe;
}

Recipe build_weight_gradient(const Site& site, const Tuning&) {
  const ConvWeightGradient& op = *site.op<ConvWeightGradient>();
  Recipe recipe;
  const Input input = add_input(recipe, site, op.shape, op.x);
  const Splits splits = add_gradient_splits(recipe, site, input.product, input.memory, Tensor{op.dy});
  add_unpacking(recipe, site, input.product, splits, op);
  return recipe;
}

size_t covers_forward(const Site& site) {
  if (!covers_one<Convolve>(site) || !scratch_fits(site, build_forward(site, {}))) return 0;
  return find_epilogue_with_moments(site).end();
}

size_t covers_data_gradient(const Site& site) {
  const bool fits = covers_one<ConvDataGradient>(site) && scratch_fits(site, build_data_gradient(site, {}));
  return fits ? find_epilogue(site).tail.end : 0;
}

size_t covers_weight_gradient(const Site& site) {
  return covers_one<ConvWeightGradient>(site) && scratch_fits(site, build_weight_gradient(site, {})) ? 1 : 0;
}

}  // namespace

Variant forward_variant() {
  return {"cpu_forward", covers_forward, build_forward, nullptr, config::ConvAlgorithm::implicit_gemm};
}

Variant data_gradient_variant() {
  return {"cpu_data_gradient", covers_data_gradient, build_data_gradient, nullptr,
          config::ConvAlgorithm::implicit_gemm};
}

Variant weight_gradient_variant() {
  return {"cpu_weight_gradient", covers_weight_gradient, build_weight_gradient, nullptr,
          config::ConvAlgorithm::implicit_gemm};
}

}  // namespace convoy::backends::cpu
