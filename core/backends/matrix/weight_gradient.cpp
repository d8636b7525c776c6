#include "core/backends/matrix/narrow_choice.hpp"
#include "core/backends/matrix/parts.hpp"
#include "core/backends/matrix/passes.hpp"
#include "core/backends/matrix/slab_choice.hpp"
#include "core/backends/matrix/stem.hpp"
#include "core/backends/matrix/tile_choice.hpp"
#include "core/backends/streaming/finish.hpp"

namespace convoy::backends::matrix {
namespace {

struct WeightRun {
  const ConvWeightGradient* op = nullptr;
  const JoinChannels* join = nullptr;
  const NormalizeGradient* norm = nullptr;
};

// Where no data gradient reads it too, as after a network's first layer, a batch norm's gradient need not be stored.
const NormalizeGradient* unstored_norm(const Site& site) {
  const auto* norm = site.op<NormalizeGradient>();
  const auto* op = site.op<ConvWeightGradient>(1);
  if (norm == nullptr || op == nullptr || op->dy != norm->dx || op->x == norm->dx || site.escapes(norm->dx, 2))
    return nullptr;
  const bool fits = norm->extent == op->shape.output && norm->extent.channels % 8 == 0 && norm->sums != no_value;
  return fits && runs_on_tensor_cores(site.target, site.graph.storage_type, op->shape) ? norm : nullptr;
}

WeightRun match_weights(const Site& site) {
  const JoinChannels* join = unstored_join(site);
  const NormalizeGradient* norm = unstored_norm(site);
  return {site.op<ConvWeightGradient>(join != nullptr || norm != nullptr ? 1 : 0), join, norm};
}

Arguments norm_arguments(const NormalizeGradient* norm) {
  if (norm == nullptr) return {Tensor{}, Tensor{}, Tensor{}, Tensor{}, 0.0F};
  return {Tensor{norm->x}, Tensor{norm->moments}, Tensor{norm->scale}, Tensor{norm->sums},
          static_cast<float>(norm->eps)};
}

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
  const WeightRun match = match_weights(site);
  if (match.op == nullptr || !fits(site, instruction, match.op->shape)) return 0;
  return match.join != nullptr || match.norm != nullptr ? 2 : 1;
}

std::vector<Tile> weight_gradient_tiles(const Site& site, Instruction instruction) {
  const WeightRun match = match_weights(site);
  if (match.norm != nullptr) return {};
  return rank_weight_gradient_tiles(site, instruction, weight_product(match.op->shape));
}

std::vector<Tile> slab_weight_gradient_tiles(const Site& site, Instruction /*instruction*/) {
  const WeightRun match = match_weights(site);
  return match.norm != nullptr ? std::vector<Tile>{} : rank_slab_weight_tiles(site, match.op->shape);
}

std::vector<Tile> narrow_weight_gradient_tiles(const Site& site, Instruction /*instruction*/) {
  const WeightRun match = match_weights(site);
  return narrow_weight_tiles(tiled_shape(match.op->shape), match.norm != nullptr);
}

bool slab_weight_gradient_is_faster(const Site& site) {
  const ConvShape& shape = match_weights(site).op->shape;
  return slab_weight_cycles(site, rank_slab_weight_tiles(site, shape).front(), shape) <
         weight_gradient_cycles(site, weight_gradient_tiles(site, Instruction::wgmma).front(), weight_product(shape));
}

Recipe build_weight_gradient(const Site& site, Instruction instruction, const Tile& tile) {
  const WeightRun match = match_weights(site);
  const ConvWeightGradient& op = *match.op;
  const Product product = tile.narrow  ? narrow_weight_product(tiled_shape(op.shape))
                          : tile.slabs ? slab_weight_product(op.shape)
                                       : weight_product(op.shape);
  const std::string kernel = tile.narrow  ? "narrow_weight_gradient"
                             : tile.slabs ? "slab_weight_gradient"
                                          : "weight_gradient";
  const int splits = depth_splits(site, tile, product);
  Recipe recipe;
  runtime::ProgramSource source =
      tile_source(site, "matrix/" + kernel + ".cl", instruction, tile, tiled_shape(op.shape), Pass::weight_gradient);
  define_stem(source.define("BIAS", op.dbias != no_value), op.shape);
  if (tile.slabs && !tile.narrow) source.define("RING_LINES", ring_lines(op.shape, tile));
  if (tile.narrow) source.define("NORMALIZE", match.norm != nullptr);
  if (match.join != nullptr) source.define("FIRST_PART", match.join->part_channels[0]);

  const Arguments image = match.join != nullptr
                              ? Arguments{Tensor{match.join->parts[0]}, Tensor{match.join->parts[1]}}
                              : Arguments{pack_operands(recipe, site, op.shape, op.x, no_value).x, Tensor{}};
  const int64_t stride = streaming::split_stride(op);
  const Scratch copies = splits > 1 ? recipe.scratch(splits * stride * sizeof(float)) : Scratch{};
  const Arguments results = splits > 1 ? Arguments{copies, copies, static_cast<int32_t>(op.shape.weight_count()),
                                                   static_cast<int32_t>(stride)}
                                       : Arguments{Tensor{op.dweight}, Tensor{op.dbias}, 0, 0};
  const Tensor dy{match.norm != nullptr ? match.norm->dy : op.dy};
  recipe.add({source,
              kernel,
              image + Arguments{dy} + results + Arguments{Tensor{site.graph.state}} +
                  (tile.narrow ? norm_arguments(match.norm) : Arguments{}),
              {{static_cast<size_t>(tile_count(tile, product)), static_cast<size_t>(splits), 1},
               {static_cast<size_t>(tile.items()), 1, 1}}});
  if (splits > 1) streaming::sum_splits(recipe, site, op, copies, splits);
  return recipe;
}

}  // namespace convoy::backends::matrix
