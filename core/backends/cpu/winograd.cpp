#include "core/backends/cpu/winograd.hpp"

#include <algorithm>

#include "core/backends/cpu/product.hpp"

namespace convoy::backends::cpu {
namespace {

constexpr int positions = 36, tile_side = 4, most_tiles = 96, line_floats = 16;

std::optional<Product> winograd_product(const Site& site) {
  std::optional<Product> product;
  if (const auto* op = site.op<Convolve>()) product = forward_product(op->shape);
  if (const auto* op = site.op<ConvDataGradient>()) product = gradient_product(op->shape);
  if (const auto* op = site.op<ConvWeightGradient>()) product = forward_product(op->shape);
  if (!product || !can_run(site)) return std::nullopt;
  const Window& window = product->window;
  const bool fits = window == Window{.height = 3, .width = 3, .pad_top = window.pad_top, .pad_left = window.pad_left} &&
                    product->groups == 1 && std::min(product->run, product->columns) >= vector_width(site);
  return fits ? product : std::nullopt;
}

int sample_tiles(const Product& product) {
  return pieces(product.destination.height, tile_side) * pieces(product.destination.width, tile_side);
}

int64_t all_tiles(const Product& product) { return int64_t{product.destination.samples} * sample_tiles(product); }

// Whether the transformed filters are too many for the caches near a core.
bool is_wide(const Product& product) { return int64_t{product.run} * product.columns > 128 * 128; }

bool infers(const Site& site) { return site.graph.scores != no_value; }

// The transforms pay only with enough channels and tiles, and tiles that lie mostly inside the image. Inference
// transforms the filters only once, so it needs fewer tiles.
bool winograd_pays(const Site& site) {
  const Product product = *winograd_product(site);
  const int least_tiles = infers(site) && !is_wide(product) ? 12 : 24;
  return std::min(product.run, product.columns) >= 32 && all_tiles(product) >= least_tiles &&
         product.destination.pixels() >= 8 * sample_tiles(product);
}

int unit_columns(const Site& site, const Product& product) { return std::max(panel_columns(site, product), 32); }

runtime::ProgramSource winograd_program(const Site& site, const Product& product) {
  return products(site, product, "winograd.cl")
      .define("UNIT_COLUMNS", unit_columns(site, product))
      .define("MOST_TILES", most_tiles);
}

// IMAGE_PARAMETERS of kernels/cpu/winograd_transforms.cl. A data gradient is a convolution with flipped filters.
Arguments image_arguments(const Product& product) {
  const auto pad = [&](int forward) { return product.gradient ? 2 - forward : forward; };
  return {product.source.height,        product.source.width,       pad(product.window.pad_top),
          pad(product.window.pad_left), product.destination.height, product.destination.width};
}

// Each work-item has a slot of scratch, and takes an even share of the units of work. No sum spans two units, so the
// count of slots does not change a result.
struct Slots {
  Scratch memory;
  int count = 0, floats = 0;
};

// A slot holds `zeros`, a vector for each position, and then some arrays with a row for each position. The zeros and
// the rows end in a spare line.
Slots make_slots(Recipe& recipe, const Site& site, int64_t units, int zeros, std::initializer_list<int> rows) {
  int floats = zeros + line_floats + positions * vector_width(site);
  for (const int row : rows) floats += positions * (row + line_floats);
  floats = static_cast<int>(base::round_up(floats, line_floats));
  const int64_t wanted = std::min<int64_t>(units, int64_t{2} * site.target.device.compute_units);
  const int count = static_cast<int>(std::clamp<int64_t>(room_for(site, floats), 1, wanted));
  return {float_scratch(recipe, int64_t{count} * floats), count, floats};
}

std::vector<Tuning> those_that_fit(std::vector<Tuning> tunings, const Site& site, decltype(Variant::build) build) {
  std::erase_if(tunings, [&](const Tuning& tuning) { return !scratch_fits(site, build(site, tuning)); });
  return tunings;
}

Recipe build_winograd(const Site& site, const Tuning& tuning) {
  const Product product = *winograd_product(site);
  const Epilogue epilogue = find_epilogue(site);
  const auto* forward = site.op<Convolve>();
  const Tensor source{forward ? forward->x : site.op<ConvDataGradient>()->dy};
  const Tensor weight{forward ? forward->weight : site.op<ConvDataGradient>()->weight};
  const int panels = panel_count(site, product), panel_row = product.run * panel_columns(site, product);
  const int columns = unit_columns(site, product);
  const int block_tiles = even_piece(all_tiles(product), tuning.at("tiles"), tile_rows);
  const int64_t units = int64_t{pieces(all_tiles(product), block_tiles)} * pieces(product.columns, columns);
  const bool stored = tuning.at("stored_filters") != 0;

  Recipe recipe;
  Argument filters = Tensor{};
  if (stored) filters = float_scratch(recipe, int64_t{panels} * positions * (panel_row + line_floats));
  const Arguments filtering =
      Arguments{weight, filters} + filter_arguments(product) + Arguments{int32_t{product.gradient}};
  if (stored) {
    add_launch(recipe, winograd_program(site, product), "transform_filters",
               {panels, pieces(product.run, pack_depth), 1}, {filtering});
    recipe.mark_last_as_packing();
  }
  const auto whole_run = static_cast<int>(base::round_up(product.run, vector_width(site)));
  const Slots slots = make_slots(recipe, site, units, whole_run,
                                 {block_tiles * columns, block_tiles * whole_run, stored ? 0 : panel_row});
  add_launch(recipe, epilogue.tail.added_to(winograd_program(site, product)), "winograd_convolve", {slots.count, 1, 1},
             {{Tensor{site.graph.state}, source, Tensor{epilogue.bias}, slots.memory},
              filtering,
              epilogue.output_arguments(),
              image_arguments(product),
              {slots.floats, block_tiles}});
  return recipe;
}

// Transformed filters are four times as large as the weights. If they would outgrow the cache and few blocks of tiles
// need them, making them anew for each block is quicker than storing them. But inference makes them only once.
std::vector<Tuning> winograd_tunings(const Site& site) {
  const Product product = *winograd_product(site);
  const bool wide = is_wide(product);
  const int stored = !infers(site) && wide && all_tiles(product) <= 4 * 48 ? 0 : 1;
  std::vector<Tuning> tunings;
  for (const int tiles : {wide ? 48 : 24, wide ? 24 : 48, most_tiles})
    for (const int store : {stored, 1 - stored}) tunings.push_back({{"tiles", tiles}, {"stored_filters", store}});
  return those_that_fit(tunings, site, build_winograd);
}

size_t covers_winograd(const Site& site) {
  const bool fits = !site.op<ConvWeightGradient>() && winograd_product(site) && !winograd_tunings(site).empty();
  return fits ? find_epilogue(site).tail.end : 0;
}

Recipe build_winograd_gradient(const Site& site, const Tuning& tuning) {
  const ConvWeightGradient& op = *site.op<ConvWeightGradient>();
  const Product product = *winograd_product(site);
  const int part_rows = even_piece(product.run, tuning.at("rows"), line_floats);
  const int64_t split_units = int64_t{pieces(product.run, part_rows)} * pieces(product.columns, gradient_columns);
  const int wanted = std::min(pieces(wanted_items(site), split_units), pieces(all_tiles(product), 2 * most_tiles));

  Recipe recipe;
  const Splits splits = make_splits(recipe, site, product, sample_tiles(product), wanted);
  const int chunk_tiles = even_piece(splits.terms, tuning.at("tiles"));
  const Slots slots =
      make_slots(recipe, site, split_units * splits.count, std::max(part_rows, gradient_columns),
                 {part_rows * gradient_columns, chunk_tiles * part_rows, chunk_tiles * gradient_columns});
  add_launch(recipe, winograd_program(site, product), "winograd_gradient", {slots.count, 1, 1},
             {{Tensor{site.graph.state}, Tensor{op.x}, Tensor{op.dy}, splits.sums, slots.memory},
              image_arguments(product),
              {product.run, product.columns, slots.floats, part_rows, chunk_tiles, splits.terms}});
  add_unpacking(recipe, site, product, splits, op);
  return recipe;
}

std::vector<Tuning> winograd_gradient_tunings(const Site& site) {
  const bool wide = is_wide(*winograd_product(site));
  std::vector<Tuning> tunings;
  for (const int tiles : {wide ? most_tiles : 32, wide ? 32 : most_tiles})
    for (const int rows : {64, 128}) tunings.push_back({{"tiles", tiles}, {"rows", rows}});
  return those_that_fit(tunings, site, build_winograd_gradient);
}

size_t covers_winograd_gradient(const Site& site) {
  return site.op<ConvWeightGradient>() && winograd_product(site) && !winograd_gradient_tunings(site).empty() ? 1 : 0;
}

}  // namespace

Variant winograd_variant() {
  return {"cpu_winograd", covers_winograd, build_winograd, winograd_tunings, config::ConvAlgorithm::winograd,
          winograd_pays};
}

Variant winograd_weight_gradient_variant() {
  return {"cpu_winograd_weight_gradient", covers_winograd_gradient,        build_winograd_gradient,
          winograd_gradient_tunings,      config::ConvAlgorithm::winograd, winograd_pays};
}

}  // namespace convoy::backends::cpu
