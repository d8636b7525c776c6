#include "core/backends/cpu/pair_products.hpp"

#include <algorithm>

#include "core/backends/cpu/product.hpp"
#include "core/backends/cpu/streams.hpp"
#include "core/runtime/cpu_instructions.hpp"

namespace convoy::backends::cpu {
namespace {

using runtime::CpuInstruction;

constexpr int square_side = 32;

// A work-item's sums and squares fit in 512 KiB of second-level cache.
constexpr int most_pair_rows = 256, most_pair_columns = 256, most_slices = 18, most_filters = 128;

runtime::ProgramSource pair_program(const Site& site, CpuInstruction instruction, const std::string& file) {
  return site.source("cpu/" + file)
      .define("WIDTH", 16)
      .define("STRIP", strip_channels)
      .define("AMX", instruction != CpuInstruction::avx512_bf16)
      .define("EMULATED", instruction == CpuInstruction::emulated_amx)
      .define("VECTORS", 2)
      .define("TILE_ROWS", square_side)
      .define("MOST_ROWS", most_pair_rows)
      .define("MOST_COLUMNS", most_pair_columns)
      .define("MOST_SLICES", most_slices)
      .define("MOST_FILTERS", most_filters);
}

int slices_of(const Product& product) { return product.window.taps() * pieces(product.run, square_side); }

void add_pair_product(Recipe& recipe, const Site& site, CpuInstruction instruction, const Input& input, ValueId weight,
                      const Epilogue& epilogue) {
  const Product& product = input.product;
  const runtime::ProgramSource source = pair_program(site, instruction, "pair_convolve.cl");
  const int panels = pieces(product.columns, square_side);
  const Scratch squares =
      storage_scratch(recipe, site, int64_t{panels} * slices_of(product) * square_side * square_side);
  add_launch(recipe, source, "pack_pairs", {panels, product.window.taps(), 1},
             {{Tensor{weight}, squares}, filter_arguments(product)});
  recipe.mark_last_as_packing();

  const Blocking blocking =
      choose_blocking(site, product, {square_side, square_side, most_pair_rows, most_pair_columns});
  const int row_blocks = pieces(blocking.rows, blocking.block_rows);
  Argument moments = Tensor{};
  if (epilogue.moments) moments = float_scratch(recipe, int64_t{2} * row_blocks * product.columns);
  add_launch(recipe, epilogue.tail.added_to(source), "pair_convolve",
             {pieces(panels, blocking.block_panels), row_blocks, blocking.phases},
             {{Tensor{site.graph.state}, input.memory, squares, Tensor{epilogue.bias}, moments},
              epilogue.output_arguments(),
              block_arguments(product, blocking),
              {static_cast<int32_t>(product.source.count())}});
  if (epilogue.moments)
    add_moments_merge(recipe, site, *epilogue.moments, std::get<Scratch>(moments), blocking.block_rows);
}

void add_pair_gradient(Recipe& recipe, const Site& site, CpuInstruction instruction, const ConvWeightGradient& op) {
  constexpr int chunk_pixels = 256, least_pixels = 4 * chunk_pixels, added_floats = 8192;
  const auto [product, memory] = add_input(recipe, site, op.shape, op.x);
  const runtime::ProgramSource source = pair_program(site, instruction, "pair_gradient.cl");
  const int block_slices = even_piece(slices_of(product), most_slices),
            slice_blocks = pieces(slices_of(product), block_slices);
  const int block_filters = even_piece(product.columns, most_filters, square_side),
            filter_blocks = pieces(product.columns, block_filters);
  const int64_t weights = product.depth() * product.columns, split_size = weights + product.columns;
  const int64_t pixels = product.destination.rows();
  const int wanted =
      std::min(pieces(wanted_items(site), int64_t{slice_blocks} * filter_blocks), pieces(pixels, least_pixels));
  const auto split_pixels = static_cast<int>(
      base::round_up(pieces(pixels, std::clamp<int64_t>(room_for(site, split_size), 1, wanted)), square_side));
  const Scratch splits = float_scratch(recipe, split_size * pieces(pixels, split_pixels));
  add_launch(recipe, source, "pair_gradient", {slice_blocks, filter_blocks, pieces(pixels, split_pixels)},
             {{Tensor{site.graph.state}, memory, Tensor{op.dy}, splits},
              axis_arguments(product.source, product.destination, product.window),
              {product.source.channels, product.run, product.columns, static_cast<int32_t>(product.source.count()),
               block_slices, block_filters, split_pixels}});
  const auto add_up = [&](ValueId result, int64_t first, int64_t count) {
    if (result == no_value) return;
    add_launch(recipe, source, "add_splits", {pieces(count, added_floats), 1, 1},
               {{Tensor{site.graph.state}, splits, Tensor{result}, static_cast<int32_t>(first),
                 static_cast<int32_t>(count), added_floats, static_cast<int32_t>(split_size),
                 static_cast<int32_t>(op.shape.output.pixels()), split_pixels}});
  };
  add_up(op.dweight, 0, weights);
  add_up(op.dbias, weights, op.shape.output.channels);
}

template <CpuInstruction instruction>
Recipe build_pairs(const Site& site, const Tuning&) {
  Recipe recipe;
  if (const auto* op = site.op<Convolve>()) {
    const Input input = add_input(recipe, site, op->shape, op->x);
    add_pair_product(recipe, site, instruction, input, op->weight, find_epilogue_with_moments(site));
  }
  if (const auto* op = site.op<ConvDataGradient>())
    add_pair_product(recipe, site, instruction, {gradient_product(op->shape), Tensor{op->dy}}, op->weight,
                     find_epilogue(site));
  if (const auto* op = site.op<ConvWeightGradient>()) add_pair_gradient(recipe, site, instruction, *op);
  return recipe;
}

template <CpuInstruction instruction, typename Pass>
size_t covers_pairs(const Site& site) {
  if (site.graph.storage_type != base::DType::bf16 || !site.target.device.cpu_instructions.contains(instruction) ||
      site.target.kernels == config::KernelSet::portable || !covers_one<Pass>(site) ||
      site.op<Pass>()->shape.groups > 1 || !scratch_fits(site, build_pairs<instruction>(site, {})))
    return 0;
  if (instruction == CpuInstruction::amx && !runtime::request_amx()) return 0;
  if (site.op<ConvWeightGradient>() != nullptr) return 1;
  return (site.op<Convolve>() != nullptr ? find_epilogue_with_moments(site) : find_epilogue(site)).end();
}

// Intel's cores multiply f32 faster than they do bf16 with AVX-512.
bool pairs_beat_floats(const Site& site) { return site.target.device.vendor.find("Intel") == std::string::npos; }

template <CpuInstruction instruction>
std::vector<Variant> passes_named(const char* forward, const char* data_gradient, const char* weight_gradient) {
  constexpr auto algorithm = config::ConvAlgorithm::implicit_gemm;
  const auto favoured = instruction == CpuInstruction::avx512_bf16 ? pairs_beat_floats : nullptr;
  return {{forward, covers_pairs<instruction, Convolve>, build_pairs<instruction>, nullptr, algorithm, favoured},
          {data_gradient, covers_pairs<instruction, ConvDataGradient>, build_pairs<instruction>, nullptr, algorithm,
           favoured},
          {weight_gradient, covers_pairs<instruction, ConvWeightGradient>, build_pairs<instruction>, nullptr, algorithm,
           favoured}};
}

}  // namespace

std::vector<Variant> amx_variants() {
  return passes_named<CpuInstruction::amx>("cpu_amx_forward", "cpu_amx_data_gradient", "cpu_amx_weight_gradient");
}

std::vector<Variant> emulated_amx_variants() {
  return passes_named<CpuInstruction::emulated_amx>("cpu_emulated_amx_forward", "cpu_emulated_amx_data_gradient",
                                                    "cpu_emulated_amx_weight_gradient");
}

std::vector<Variant> avx512_bf16_variants() {
  return passes_named<CpuInstruction::avx512_bf16>("cpu_bf16_forward", "cpu_bf16_data_gradient",
                                                   "cpu_bf16_weight_gradient");
}

}  // namespace convoy::backends::cpu
