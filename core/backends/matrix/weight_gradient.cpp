#include "core/backends/matrix/narrow_choice.hpp"
#include "core/backends/matrix/passes.hpp"
#include "core/backends/matrix/slab_choice.hpp"
#include "core/backends/matrix/stem.hpp"
#include "core/backends/matrix/tile_choice.hpp"
#include "core/backends/streaming/finish.hpp"

namespace convoy::backends::matrix {
namespace {

Product weight_product(const ConvShape& untiled) {
  const ConvShape shape = tiled_shape(untiled);
  const Band band = band_of(shape, Pass::weight_gradient);
  return {.rows = shape.output.channels,
          .columns = int64_t{shape.window.taps()} * band.channels,
          .depth = shape.output.rows(),
          .through_l1 = shape.window.taps() > 1 && band.channels <= 64,
          .band = band};
}

}  // namespace

size_t covers_weight_gradient(const Site& site, Instruction instruction) {
  const auto* op = site.op<ConvWeightGradient>();
  return op != nullptr && fits(site, instruction, op->shape) ? 1 : 0;
}

std::vector<Tile> weight_gradient_tiles(const Site& site, Instruction instruction) {
  return rank_weight_gradient_tiles(site, instruction, weight_product(site.op<ConvWeightGradient>()->shape));
}

std::vector<Tile> slab_weight_gradient_tiles(const Site& site, Instruction /*instruction*/) {
  return rank_slab_weight_tiles(site, site.op<ConvWeightGradient>()->shape);
}

std::vector<Tile> narrow_weight_gradient_tiles(const Site& site, Instruction /*instruction*/) {
  return narrow_weight_tiles(tiled_shape(site.op<ConvWeightGradient>()->shape));
}

bool slab_weight_gradient_is_faster(const Site& site) {
  const ConvShape& shape = site.op<ConvWeightGradient>()->shape;
  return slab_weight_cycles(site, rank_slab_weight_tiles(site, shape).front(), shape) <
         weight_gradient_cycles(site, weight_gradient_tiles(site, Instruction::wgmma).front(), weight_product(shape));
}

Recipe build_weight_gradient(const Site& site, Instruction instruction, const Tile& tile) {
  const ConvWeightGradient& op = *site.op<ConvWeightGradient>();
  const Product product = tile.narrow  ? narrow_weight_product(tiled_shape(op.shape))
                          : tile.slabs ? slab_weight_product(op.shape)
                                       : weight_product(op.shape);
  const std::string kernel = tile.narrow  ? "narrow_weight_gradient"
                             : tile.slabs ? "slab_weight_gradient"
                                          : "weight_gradient";
  const int splits = depth_splits(site, tile, product);
  Recipe recipe;
  const Argument x = pack_operands(recipe, site, op.shape, op.x, no_value).x;
  KernelLaunch launch{
      tile_source(site, "matrix/" + kernel + ".cl", instruction, tile, tiled_shape(op.shape), Pass::weight_gradient),
      kernel,
      {x, Tensor{op.dy}, Tensor{op.dweight}, Tensor{op.dbias}, 0, 0, Tensor{site.graph.state}},
      {{static_cast<size_t>(tile_count(tile, product)), static_cast<size_t>(splits), 1},
       {static_cast<size_t>(tile.items()), 1, 1}}};
  define_stem(launch.source.define("BIAS", op.dbias != no_value), op.shape);
  if (tile.slabs && !tile.narrow) launch.source.define("RING_LINES", ring_lines(op.shape, tile));
  if (splits == 1) {
    recipe.launches.emplace_back(std::move(launch));
    return recipe;
  }
  const int64_t stride = streaming::split_stride(op);
  const Scratch copies = recipe.scratch(splits * stride * sizeof(float));
  launch.arguments = {x,
                      Tensor{op.dy},
                      copies,
                      copies,
                      static_cast<int32_t>(op.shape.weight_count()),
                      static_cast<int32_t>(stride),
                      Tensor{site.graph.state}};
  recipe.launches.emplace_back(std::move(launch));
  streaming::sum_splits(recipe, site, op, copies, splits);
  return recipe;
}

}  // namespace convoy::backends::matrix
