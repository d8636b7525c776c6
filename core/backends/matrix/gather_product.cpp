#include <algorithm>

#include "core/backends/matrix/narrow_choice.hpp"
#include "core/backends/matrix/passes.hpp"
#include "core/backends/matrix/slab_choice.hpp"
#include "core/backends/matrix/stem.hpp"
#include "core/backends/matrix/tile_choice.hpp"
#include "core/backends/op_run.hpp"
#include "core/backends/streaming/finish.hpp"
#include "core/backends/window_defines.hpp"

namespace convoy::backends::matrix {
namespace {

struct GatherRun {
  OpRun run;
  const Convolve* forward = nullptr;
  const ConvDataGradient* backward = nullptr;
  ValueId bias = no_value, addend = no_value;
  ValueId saved = no_value;  // the activation's input, which the forward pass writes and the backward pass reads
  const Pool* pool = nullptr;
  const Activate* activate = nullptr;
  const ActivateGradient* gradient = nullptr;
  const Moments* moments = nullptr;
  const NormalizeSums* sums = nullptr;

  const ConvShape& shape() const { return forward != nullptr ? forward->shape : backward->shape; }
  bool reads_saved() const { return backward != nullptr && saved != no_value; }
  Pass pass() const { return forward != nullptr ? Pass::forward : Pass::data_gradient; }
  const Extent& result() const { return forward != nullptr ? forward->shape.output : backward->shape.input; }
};

void match_forward_epilogue(const Site& site, GatherRun& match) {
  OpRun& run = match.run;
  match.bias = match.forward->bias;
  if (match.result().channels % 8 == 0) match.addend = run.add();
  const auto* pool = run.next<Pool>();
  if (pool != nullptr && run.count() == 1 && pool->shape.input == match.result() && match.result().channels % 8 == 0 &&
      is_tiling_max_pool(pool->shape) && pool->shape.window.height == 2 && pool->shape.window.width == 2) {
    match.pool = run.pass(&Pool::x, &Pool::y);
  }
  const auto* activate = run.next<Activate>();
  if (activate != nullptr && activate->x == run.tip() && gradient_needs_input(activate->function) &&
      site.escapes(activate->x, run.count() + 1) && match.result().channels % 8 == 0) {
    match.saved = activate->x;
    run.store_tip();
  }
  if (activate != nullptr && (activate->mask == no_value || match.result().channels % 8 == 0)) {
    match.activate = run.pass(&Activate::x, &Activate::y);
  }
  const auto* moments = run.next<Moments>();
  if (moments != nullptr && match.pool == nullptr && moments->extent == match.result() &&
      match.result().channels % 8 == 0) {
    match.moments = run.read(&Moments::x);
  }
}

void match_backward_epilogue(GatherRun& match) {
  OpRun& run = match.run;
  match.bias = run.bias(match.result().channels);
  if (match.result().channels % 8 != 0) return;
  match.addend = run.add();
  const auto* next = run.next<ActivateGradient>();
  if (next != nullptr && gradient_needs_input(next->function) && next->saved != next->dy) {
    match.gradient = run.pass(&ActivateGradient::dy, &ActivateGradient::dx);
    match.saved = tensor_of(match.gradient, &ActivateGradient::saved).id;
    return;
  }
  match.gradient = run.masked_gradient();
  if (const auto* sums = run.next<NormalizeSums>(); sums != nullptr && sums->extent == match.result()) {
    match.sums = run.read(&NormalizeSums::dy);
  }
}

GatherRun match_gather(const Site& site) {
  GatherRun match{OpRun(site)};
  if (site.op<Convolve>() != nullptr) {
    match.forward = match.run.pass(&Convolve::x, &Convolve::y);
    match_forward_epilogue(site, match);
  } else if (site.op<ConvDataGradient>() != nullptr) {
    match.backward = match.run.pass(&ConvDataGradient::dy, &ConvDataGradient::dx);
    match_backward_epilogue(match);
  }
  return match;
}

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

}  // namespace

size_t covers_gather(const Site& site, Instruction instruction) {
  const GatherRun match = match_gather(site);
  if (match.run.count() == 0 || !fits(site, instruction, match.shape())) return 0;
  // A phase's taps are evenly spaced only if an axis has a stride or a dilation, not both.
  const Window& window = match.shape().window;
  const bool even_phases =
      std::min(window.stride_h, window.dilation_h) == 1 && std::min(window.stride_w, window.dilation_w) == 1;
  return match.forward != nullptr || even_phases ? match.run.count() : 0;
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
  const TiledOperands operands =
      backward ? TiledOperands{Tensor{match.backward->dy}, Tensor{match.backward->weight}}
               : pack_operands(recipe, site, match.shape(), match.forward->x, match.forward->weight);
  const Tensor bias{match.bias};
  const Tensor mask =
      backward ? tensor_of(match.gradient, &ActivateGradient::mask) : tensor_of(match.activate, &Activate::mask);
  const int statistics = match.moments != nullptr ? 1 : match.sums != nullptr ? 2 : 0;

  const std::string kernel = tile.narrow ? "narrow_product" : tile.slabs ? "slab_product" : "gather_product";
  runtime::ProgramSource source = tile_source(site, "matrix/" + kernel + ".cl", instruction, tile,
                                              backward ? match.shape() : tiled_shape(match.shape()), match.pass());
  source.define("BACKWARD", backward).define("BIAS", bias.id != no_value).define("ADDEND", match.addend != no_value);
  source.define("ACTIVATION", activation_code(match.activate));
  source.define("WRITE_MASK", !backward && mask.id != no_value).define("READ_MASK", backward && mask.id != no_value);
  source.define("WRITE_SAVED", !backward && match.saved != no_value);
  source.define("SAVED_GRADIENT", match.reads_saved() ? activation_code(match.gradient) : -1);
  source.define("STATISTICS", statistics).define("POOLED", match.pool != nullptr);

  const Product product = product_of(match);
  define_reads(source, tile, product);
  const int64_t slots = row_slots(site, tile, product);
  const Argument weight = band_weights(recipe, product.band, match.shape().window.taps(), operands.weight);
  streaming::PartialSums partial;
  if (statistics != 0) partial = streaming::allocate_partial_sums(recipe, slots, match.result().channels);
  const auto groups = static_cast<size_t>(slots * base::ceil_div(product.columns, tile.columns));
  recipe.launches.emplace_back(
      KernelLaunch{source,
                   kernel,
                   {operands.x, weight, Tensor{match.run.tip()}, bias, Tensor{match.addend}, mask,
                    tensor_of(match.pool, &Pool::choice), tensor_of(match.sums, &NormalizeSums::x), Tensor{match.saved},
                    statistics != 0 ? Argument{partial.memory} : Tensor{}, Tensor{site.graph.state}},
                   {{groups, 1, 1}, {static_cast<size_t>(tile.items()), 1, 1}}});
  if (match.moments != nullptr) streaming::finish_moments(recipe, site, *match.moments, partial, no_value);
  if (match.sums != nullptr) streaming::finish_normalize_sums(recipe, site, *match.sums, partial, false);
  return recipe;
}

}  // namespace convoy::backends::matrix
