#include "core/ops/tensor_core/tile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/ops/window_defines.hpp"

namespace convoy::ops::tensor_core {
namespace {

void define_wgmma(runtime::ProgramSource& source, int columns, bool a_transposed, bool b_transposed) {
  std::vector<std::string> registers, operands;
  for (int i = 0; i < columns / 2; ++i) {
    registers.push_back(fmt::format("%{}", i));
    operands.push_back(fmt::format("\"+f\"((sums)[{}])", i));
  }
  source.defines["WGMMA_SUMS(sums)"] = base::join(operands, ",");
  source.defines["WGMMA_INSTRUCTION"] =
      fmt::format("\"wgmma.mma_async.sync.aligned.m64n{}k16.f32.bf16.bf16 {{{}}}, %{}, %{}, 1, 1, 1, {:d}, {:d};\"",
                  columns, base::join(registers, ","), columns / 2, columns / 2 + 1, a_transposed, b_transposed);
}

}  // namespace

Tuning to_tuning(const Tile& tile) {
  return {{"warpgroups", tile.warpgroups}, {"blocks", tile.blocks}, {"columns", tile.columns},
          {"stages", tile.stages},         {"lag", tile.lag},       {"resident", tile.resident},
          {"through_l1", tile.through_l1}};
}

Tile to_tile(const Tuning& tuning) {
  return {tuning.at("warpgroups"), tuning.at("blocks"),   tuning.at("columns"),        tuning.at("stages"),
          tuning.at("lag"),        tuning.at("resident"), tuning.at("through_l1") != 0};
}

bool fits(const Site& site, Instruction instruction, const ConvShape& shape) {
  const auto needed =
      instruction == Instruction::wgmma ? runtime::MatrixUnits::nvidia_wgmma : runtime::MatrixUnits::nvidia_mma;
  const bool allowed = instruction == Instruction::emulated || (site.target.device.matrix_units >= needed &&
                                                                site.target.kernels != config::KernelSet::portable);
  // Offsets are 32 bits wide with room for a tile's overhang, and a window's rows and columns are 16 bits of a mask.
  const int64_t largest = std::max({shape.input.count(), shape.output.count(), shape.weight_count()});
  return allowed && site.graph.storage_type == base::DType::bf16 && shape.groups == 1 && largest < 2'000'000'000 &&
         shape.window.height <= 16 && shape.window.width <= 16;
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

runtime::ProgramSource tile_source(const Site& site, const char* file, Instruction instruction, const Tile& tile,
                                   const ConvShape& shape, bool a_transposed, bool b_transposed) {
  runtime::ProgramSource source = site.source(file);
  define_shape(source, shape);
  source.define("WARPGROUPS", tile.warpgroups).define("BLOCKS", tile.blocks).define("COLUMNS", tile.columns);
  source.define("STAGES", tile.stages).define("LAG", tile.lag).define("THROUGH_L1", tile.through_l1);
  source.define("A_TRANSPOSED", a_transposed).define("B_TRANSPOSED", b_transposed);
  source.define("WGMMA", instruction == Instruction::wgmma).define("EMULATED", instruction == Instruction::emulated);
  if (instruction == Instruction::wgmma) {
    define_wgmma(source, tile.columns, a_transposed, b_transposed);
    source.retarget_to_sm90a = true;
    source.define("RESIDENT_GROUPS", tile.resident);
  }
  return source;
}

}  // namespace convoy::ops::tensor_core
