#include "core/backends/matrix/tile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/backends/matrix/units.hpp"
#include "core/backends/window_defines.hpp"
#include "core/base/text.hpp"

namespace convoy::backends::matrix {
namespace {

std::string register_list(int first, int count) {
  std::vector<std::string> names;
  for (int i = first; i < first + count; ++i) names.push_back(fmt::format("%{}", i));
  return "{" + base::join(names, ",") + "}";
}

void define_wgmma(runtime::ProgramSource& source, const Tile& tile, base::DType type, int columns, bool a_transposed,
                  bool b_transposed) {
  const int sums = columns / 2;
  std::vector<std::string> constraints;
  for (int i = 0; i < sums; ++i) constraints.push_back(fmt::format("\"+f\"((sums)[{}])", i));
  source.defines["WGMMA_SUMS(sums)"] = base::join(constraints, ",");
  // A is four registers or a descriptor, and only a descriptor can be transposed.
  const std::string operands =
      tile.slabs ? fmt::format("{}, %{}, 1, 1, 1, {:d}", register_list(sums, 4), sums + 4, b_transposed)
                 : fmt::format("%{}, %{}, 1, 1, 1, {:d}, {:d}", sums, sums + 1, a_transposed, b_transposed);
  source.defines["WGMMA_INSTRUCTION"] = fmt::format("\"wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {2}, {3};\"",
                                                    columns, name_of(type), register_list(0, sums), operands);
}

// A window's rows and columns are 16 bits of a mask each, or else its place is 16 bits on each axis.
bool locates_taps(const ConvShape& shape) {
  const Window& window = shape.window;
  const auto is_short = [](int64_t size, int64_t padding, int64_t taps, int64_t dilation) {
    return size + padding + taps * dilation < 1 << 15;
  };
  return std::max(window.height, window.width) <= 16 ||
         (is_short(std::max(shape.input.height, shape.output.height * window.stride_h), window.pad_top, window.height,
                   window.dilation_h) &&
          is_short(std::max(shape.input.width, shape.output.width * window.stride_w), window.pad_left, window.width,
                   window.dilation_w));
}

}  // namespace

Tuning to_tuning(const Tile& tile) {
  Tuning tuning{{"warpgroups", tile.warpgroups}, {"blocks", tile.blocks}, {"columns", tile.columns},
                {"stages", tile.stages},         {"lag", tile.lag},       {"resident", tile.resident},
                {"through_l1", tile.through_l1}};
  // Cached finds for gathered tiles lack these keys, and must still match.
  if (tile.slabs) tuning["slabs"] = 1;
  if (tile.held_weights) tuning["held_weights"] = 1;
  if (tile.patches) tuning["patches"] = 1;
  if (tile.narrow) tuning["narrow"] = 1;
  return tuning;
}

Tile to_tile(const Tuning& tuning) {
  return {tuning.at("warpgroups"),      tuning.at("blocks"),      tuning.at("columns"),
          tuning.at("stages"),          tuning.at("lag"),         tuning.at("resident"),
          tuning.at("through_l1") != 0, tuning.contains("slabs"), tuning.contains("held_weights"),
          tuning.contains("patches"),   tuning.contains("narrow")};
}

bool fits(const Site& site, Instruction instruction, const ConvShape& shape) {
  const bool allowed = site.target.device.has(instruction) && site.target.kernels != config::KernelSet::portable;
  // Offsets are 32 bits wide with room for a tile's overhang.
  const int64_t largest = std::max({shape.input.count(), shape.output.count(), shape.weight_count()});
  const bool whole_chunks = shape.input.channels % 8 == 0 && shape.output.channels % 8 == 0;
  return allowed && site.target.device.multiplies(site.graph.storage_type) && (shape.groups == 1 || whole_chunks) &&
         largest < 2'000'000'000 && locates_taps(shape);
}

int64_t concurrent_groups(const Site& site, const Tile& tile) {
  constexpr int h100_compute_units = 132;
  return int64_t{tile.resident} * (site.target.deterministic ? h100_compute_units : site.target.device.compute_units);
}

void define_shape(runtime::ProgramSource& source, const ConvShape& shape) {
  define_window(source, shape.input, shape.output, shape.window);
  source.define("SAMPLES", shape.input.samples).define("IN_C", shape.input.channels);
  source.define("OUT_C", shape.output.channels);
  source.define("POINTWISE", shape.is_pointwise());
}

runtime::ProgramSource tile_source(const Site& site, const std::string& file, Instruction instruction, const Tile& tile,
                                   const ConvShape& shape, Pass pass) {
  runtime::ProgramSource source = site.source(file);
  define_shape(source, shape);
  const Band band = band_of(shape, pass);
  const int product_columns = band.product_columns(tile.columns);
  const bool a_transposed = pass == Pass::weight_gradient;
  const bool b_transposed = a_transposed || (pass == Pass::data_gradient && band.groups == 1);
  source.define("BACKWARD", pass == Pass::data_gradient).define("FIRST_PART", 0);
  source.define("BANDED", band.groups > 1).define("BAND", band.channels).define("WHOLE_BANDS", band.whole);
  source.define("GROUPS", band.groups).define("SOURCE_GROUP", band.source_group);
  source.define("RESULT_GROUP", band.result_group).define("PRODUCT_COLUMNS", product_columns);
  source.define("HELD_WEIGHTS", tile.held_weights);
  source.define("WARPGROUPS", tile.warpgroups).define("BLOCKS", tile.blocks).define("COLUMNS", tile.columns);
  source.define("STAGES", tile.stages).define("LAG", tile.lag).define("THROUGH_L1", tile.through_l1);
  // Two batches of two slices take 16 registers for each block, and may have a third of the spare ones.
  source.define("SLABS", tile.slabs).define("BATCH_SLICES", tile.spare_registers() / 3 >= 16 * tile.blocks ? 2 : 1);
  source.define("PATCHES", tile.patches).define("NARROW", tile.narrow);
  source.define("A_TRANSPOSED", a_transposed).define("B_TRANSPOSED", b_transposed);
  define_units(source, site, instruction);
  if (instruction == Instruction::wgmma) {
    define_wgmma(source, tile, site.graph.storage_type, product_columns, a_transposed, b_transposed);
    source.define("RESIDENT_GROUPS", tile.resident);
  }
  return source;
}

}  // namespace convoy::backends::matrix
