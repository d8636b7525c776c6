// Winograd's F(4x4, 3x3): the transforms of kernels/portable/winograd.cl around the tiled product.

#include <algorithm>

#include "core/backends/portable/algorithms.hpp"
#include "core/backends/portable/product.hpp"

namespace convoy::backends::portable {
namespace {

constexpr int tile_side = 4, points = 36;

int64_t tiles_per_sample(const Extent& result) {
  return base::ceil_div(result.height, tile_side) * base::ceil_div(result.width, tile_side);
}

// The same pass over transformed values, still without its memory.
Convolution transformed_pass(const Convolution& convolution) {
  const ConvShape& shape = convolution.shape;
  const auto tiles = static_cast<int>(tiles_per_sample(convolution.result()));
  return {.pass = convolution.pass,
          .shape = {.input = {shape.input.samples, tiles, 1, points * shape.input.channels},
                    .output = {shape.input.samples, tiles, 1, points * shape.output.channels},
                    .groups = points}};
}

uint64_t largest_scratch_bytes(const Convolution& convolution) {
  const ConvShape shape = transformed_pass(convolution).shape;
  return sizeof(float) * std::max({shape.input.count(), shape.output.count(), shape.weight_count()});
}

std::optional<Convolution> find_winograd(const Site& site) {
  const auto found = find_convolution(site, {.elementwise = true});
  // On a stem the transforms cost more arithmetic than they save, and would only add rounding.
  constexpr int least_channels = 4;
  if (!found || found->shape.groups != 1 || found->shape.input.channels < least_channels) return std::nullopt;
  const Window& window = found->shape.window;
  const bool fits = window == Window{3, 3, 1, 1, window.pad_top, window.pad_left} && fits_short_index(found->shape) &&
                    fits_short_index(transformed_pass(*found).shape) &&
                    largest_scratch_bytes(*found) <= site.target.device.max_allocation;
  return fits ? found : std::nullopt;
}

std::vector<Tuning> winograd_tunings(const Site& site) {
  return product_tunings(transformed_pass(*find_winograd(site)), site.target);
}

size_t covers_winograd(const Site& site) {
  const auto found = find_winograd(site);
  return found && !winograd_tunings(site).empty() ? found->op_count : 0;
}

// It saves up to three quarters of the multiplications, and pays by writing and reading every transformed value.
bool winograd_wins(const Site& site) {
  constexpr double flops_per_byte = 16, flops_per_launch = 1.5e8;
  constexpr uint64_t share_of_memory = 32;
  const Convolution convolution = *find_winograd(site);
  const ConvShape shape = transformed_pass(convolution).shape;
  const auto moved = static_cast<double>(2 * (shape.input.count() + shape.output.count() + shape.weight_count()) +
                                         convolution.shape.input.count() + convolution.shape.output.count());
  const double cost = shape.flops() + flops_per_byte * sizeof(float) * moved + 3 * flops_per_launch;
  return is_gpu(site) && convolution.type == base::DType::f32 && cost < convolution.shape.flops() &&
         largest_scratch_bytes(convolution) <= site.target.device.global_bytes / share_of_memory;
}

runtime::ProgramSource transform_source(const Convolution& convolution) {
  const Extent &from = convolution.source(), &to = convolution.result();
  const Window& window = convolution.shape.window;
  const bool turned = convolution.pass == Pass::data_gradient;
  runtime::ProgramSource source = convolution.program("winograd.cl");
  source.define("SAMPLES", from.samples).define("TURNED", turned).define("RUN", 1);
  source.define("SOURCE_H", from.height).define("SOURCE_W", from.width).define("SOURCE_C", from.channels);
  source.define("RESULT_H", to.height).define("RESULT_W", to.width).define("RESULT_C", to.channels);
  source.define("PAD_TOP", turned ? 2 - window.pad_top : window.pad_top);
  source.define("PAD_LEFT", turned ? 2 - window.pad_left : window.pad_left);
  return source;
}

Recipe build_winograd(const Site& site, const Tuning& tuning) {
  const Convolution convolution = *find_winograd(site);
  Convolution product = transformed_pass(convolution);
  const int64_t source_count = product.source().count(), result_count = product.result().count();
  const int64_t weight_count = product.shape.weight_count();

  Recipe recipe;
  const auto transform = [&](const char* kernel, int64_t count, const Arguments& arguments) {
    recipe.launches.emplace_back(launch_over(count / points, transform_source(convolution), kernel, arguments,
                                             streaming_group_size(site.target.device)));
  };
  const auto multiply = [&](Scratch a, Scratch b, Scratch result) {
    product.a = a;
    product.b = b;
    product.epilogue.result = result;
    append_product(recipe, site, product, tuning);
  };
  const Scratch sources = plain::real_scratch(recipe, site, source_count);
  const Scratch results = plain::real_scratch(recipe, site, result_count);
  const Scratch weights = plain::real_scratch(recipe, site, weight_count);

  if (convolution.pass == Pass::weight_gradient) {
    transform("transform_sources", source_count, {convolution.b, sources});
    transform("transform_gradients", result_count, {convolution.a, results});
    multiply(results, sources, weights);
    transform("restore_weights", weight_count, {weights, convolution.epilogue.result});
    plain::append_bias_gradient(recipe, site, *site.op<ConvWeightGradient>());
  } else {
    transform("transform_sources", source_count, {convolution.a, sources});
    transform("transform_weights", weight_count, {convolution.b, weights});
    recipe.mark_last_as_packing();
    multiply(sources, weights, results);
    transform("restore_results", result_count, Arguments{results} + convolution.epilogue.arguments());
  }
  return recipe;
}

}  // namespace

Variant winograd_variant() {
  return {.name = "winograd",
          .covers = covers_winograd,
          .build = build_winograd,
          .tunings = winograd_tunings,
          .algorithm = config::ConvAlgorithm::winograd,
          .favoured = winograd_wins};
}

}  // namespace convoy::backends::portable
