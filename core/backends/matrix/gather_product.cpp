#include <algorithm>

#include "core/backends/matrix/gather_run.hpp"
#include "core/backends/matrix/narrow_choice.hpp"
#include "core/backends/matrix/passes.hpp"
#include "core/backends/matrix/slab_choice.hpp"
#include "core/backends/matrix/stem.hpp"
#include "core/backends/matrix/tile_choice.hpp"
#include "core/backends/matrix/tile_statistics.hpp"
#include "core/backends/op_run.hpp"

namespace convoy::backends::matrix {
namespace {

Product product_of(const GatherRun& match) {
  const ConvShape shape = match.forward != nullptr ? tiled_shape(match.shape()) : match.shape();
  const Window& window = shape.window;
  const int epilogue_reads =
      (match.addend != no_value ? 1 : 0) + (match.sums != nullptr || match.reads_saved() ? 1 : 0);
  const Band band = band_of(shape, match.pass());
  const int64_t depth = int64_t{window.taps()} * band.channels;
  const bool through_l1 = window.taps() > 1 && band.channels < 64;
  if (match.forward != nullptr) {
    return {match.pool != nullptr ? 4 * match.pool->shape.output.rows() : shape.output.rows(),
            shape.output.channels,
            depth,
            through_l1,
            1,
            epilogue_reads,
            band,
            match.saved != no_value};
  }
  const int64_t grid_pixels =
      base::ceil_div(shape.input.height, window.stride_h) * base::ceil_div(shape.input.width, window.stride_w);
  return {shape.input.samples * grid_pixels, shape.input.channels, depth, through_l1,
          window.stride_h * window.stride_w, epilogue_reads,       band,  match.saved != no_value};
}

// What the epilogue reads for a store waits in registers. Each tensor is allowed twice its 4, for what they widen to.
void define_reads(runtime::ProgramSource& source, const Tile& tile, const Product& product) {
  constexpr int otherwise_taken = 40;
  const int stores = (tile.spare_registers() - otherwise_taken) / (2 + 8 * std::max(product.epilogue_reads, 1));
  source.define("READS_AHEAD", stores >= 8 ? 8 : 4).define("EARLY_READS", stores >= 3);
}

void define_epilogue(runtime::ProgramSource& source, const GatherRun& match) {
  source.define("BIAS", match.bias != no_value).define("ADDEND", match.addend != no_value);
  source.define("ADDEND_STRIDE_H", match.addend_spread.stride_h)
      .define("ADDEND_STRIDE_W", match.addend_spread.stride_w);
  source.define("ACTIVATION", activation_code(match.activate));
  source.define("WRITE_MASK", tensor_of(match.activate, &Activate::mask).id != no_value);
  source.define("READ_MASK", tensor_of(match.gradient, &ActivateGradient::mask).id != no_value);
  source.define("WRITE_SAVED", match.saved != no_value && !match.reads_saved());
  source.define("SAVED_GRADIENT", match.reads_saved() ? activation_code(match.gradient) : -1);
  source.define("POOLED", match.pool != nullptr);
}

}  // namespace

size_t covers_gather(const Site& site, Instruction instruction) {
  const GatherRun match = match_gather(site);
  if (match.count == 0 || !fits(site, instruction, match.shape())) return 0;
  // A phase's taps are evenly spaced only if an axis has a stride or a dilation, not both.
  const Window& window = match.shape().window;
  const bool even_phases =
      std::min(window.stride_h, window.dilation_h) == 1 && std::min(window.stride_w, window.dilation_w) == 1;
  return match.forward != nullptr || even_phases ? match.count : 0;
}

std::vector<Tile> gather_tiles(const Site& site, Instruction instruction) {
  return rank_gather_tiles(site, instruction, product_of(match_gather(site)));
}

std::vector<Tile> slab_product_tiles(const Site& site, Instruction /*instruction*/) {
  const GatherRun match = match_gather(site);
  return match.pool != nullptr ? std::vector<Tile>{} : rank_slab_tiles(site, match.shape(), product_of(match));
}

std::vector<Tile> narrow_tiles(const Site& site, Instruction /*instruction*/) {
  const GatherRun match = match_gather(site);
  if (match.forward == nullptr) return {};
  return narrow_product_tiles(tiled_shape(match.shape()), product_of(match));
}

bool slab_product_is_faster(const Site& site) {
  const GatherRun match = match_gather(site);
  const Product product = product_of(match);
  return slab_cycles(site, slab_product_tiles(site, Instruction::wgmma).front(), match.shape(), product) <
         gather_cycles(site, gather_tiles(site, Instruction::wgmma).front(), product);
}

Recipe build_gather(const Site& site, Instruction instruction, const Tile& tile) {
  const GatherRun match = match_gather(site);
  const bool backward = match.backward != nullptr;
  Recipe recipe;
  const TiledOperands operands = backward
                                     ? TiledOperands{Tensor{match.source}, Tensor{match.backward->weight}}
                                     : pack_operands(recipe, site, match.shape(), match.source, match.forward->weight);
  const Tensor mask =
      match.gradient != nullptr ? Tensor{match.gradient->mask} : tensor_of(match.activate, &Activate::mask);

  const std::string kernel = tile.narrow ? "narrow_product" : tile.slabs ? "slab_product" : "gather_product";
  runtime::ProgramSource source = tile_source(site, "matrix/" + kernel + ".cl", instruction, tile,
                                              backward ? match.shape() : tiled_shape(match.shape()), match.pass());
  define_epilogue(source.define("FIRST_PART", match.first_channels), match);

  const Product product = product_of(match);
  define_reads(source, tile, product);
  const int64_t slots = row_slots(site, tile, product);
  const Argument weight = band_weights(recipe, product.band, match.shape().window.taps(), operands.weight);
  const auto groups = static_cast<size_t>(slots * base::ceil_div(product.columns, tile.columns));
  const KernelLaunch launch{source,
                            kernel,
                            {operands.x, weight, Tensor{match.result}, Tensor{match.second_part}, Tensor{match.bias},
                             Tensor{match.addend}, mask, tensor_of(match.pool, &Pool::choice),
                             tensor_of(match.sums, &NormalizeSums::x), Tensor{match.saved}, Tensor{site.graph.state}},
                            {{groups, 1, 1}, {static_cast<size_t>(tile.items()), 1, 1}}};
  add_with_statistics(recipe, site, match, instruction, launch, slots);
  return recipe;
}

}  // namespace convoy::backends::matrix
