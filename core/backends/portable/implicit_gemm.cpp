#include "core/backends/portable/algorithms.hpp"
#include "core/backends/portable/product.hpp"

namespace convoy::backends::portable {
namespace {

std::optional<Convolution> find_product(const Site& site) {
  auto found = find_convolution(site, {.elementwise = true, .mask = true, .moments = true});
  // A mask's byte must not straddle two groups.
  if (found && product_size(*found).columns % 8 != 0) {
    found = find_convolution(site, {.elementwise = true, .moments = true});
  }
  return found && fits_short_index(found->shape) ? found : std::nullopt;
}

size_t covers_product(const Site& site) {
  const auto found = find_product(site);
  return found && !product_tunings(*found, site.target).empty() ? found->op_count : 0;
}

Recipe build_product(const Site& site, const Tuning& tuning) {
  Recipe recipe;
  append_product(recipe, site, *find_product(site), tuning);
  return recipe;
}

}  // namespace

Variant implicit_gemm_variant() {
  return {.name = "tiled_product",
          .covers = covers_product,
          .build = build_product,
          .tunings = [](const Site& site) { return product_tunings(*find_product(site), site.target); },
          .algorithm = config::ConvAlgorithm::implicit_gemm,
          .favoured = is_gpu};
}

}  // namespace convoy::backends::portable
