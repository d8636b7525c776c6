#include "core/backends/matrix/units.hpp"

namespace convoy::backends::matrix {
namespace {

// Fields: warpgroups, blocks, columns, stages, lag, resident. Together the resident groups fill at most Hopper's
// 228 KiB of local memory and 64 Ki registers.
constexpr Tile hopper_gather_tiles[] = {
    {2, 1, 256, 4, 1, 1}, {3, 1, 256, 4, 1, 1}, {2, 2, 128, 4, 1, 1}, {2, 1, 128, 3, 0, 2}, {1, 2, 128, 3, 0, 2},
    {1, 1, 128, 3, 0, 3}, {2, 1, 64, 4, 1, 2},  {1, 2, 64, 3, 0, 3},  {1, 1, 64, 3, 0, 4},  {1, 1, 64, 8, 1, 1},
    {2, 1, 32, 3, 0, 3},  {1, 1, 32, 8, 1, 1},  {3, 1, 192, 4, 1, 1}, {3, 1, 160, 4, 1, 1}, {2, 1, 96, 3, 0, 2}};
// 144 columns divide a 3x3 filter of any multiple of 16 channels.
constexpr Tile hopper_weight_tiles[] = {
    {2, 2, 144, 4, 1, 1}, {2, 2, 128, 4, 1, 1}, {2, 1, 192, 5, 1, 1}, {2, 1, 128, 3, 0, 2}, {2, 1, 128, 6, 1, 1},
    {1, 1, 192, 3, 0, 2}, {1, 1, 128, 3, 0, 3}, {2, 1, 64, 4, 0, 2},  {1, 1, 64, 3, 0, 4},  {1, 1, 32, 3, 0, 4}};
// No work-group may have more than 48 KiB. The last one is for sm_86, sm_89 and sm_120, which have room for two of the
// others and three of it.
constexpr Tile mma_tiles[] = {
    {1, 2, 64, 2, 0, 3}, {1, 1, 128, 2, 0, 3}, {1, 1, 64, 3, 0, 3}, {1, 2, 32, 2, 0, 3}, {1, 1, 64, 2, 0, 3}};
// The rest have no asynchronous copies, so a second stage would hide nothing. Other work-groups take its memory.
constexpr Tile sm75_tiles[] = {{1, 2, 64, 1, 0, 2}, {1, 1, 128, 1, 0, 2}, {1, 1, 64, 1, 0, 2}, {1, 2, 32, 1, 0, 2}};
// With 128 columns, the epilogue's addresses would spill.
constexpr Tile amd_gather_tiles[] = {
    {1, 2, 64, 1, 0, 4}, {2, 1, 64, 1, 0, 4}, {1, 1, 64, 1, 0, 4}, {2, 1, 32, 1, 0, 4}};
constexpr Tile amd_weight_tiles[] = {
    {2, 1, 128, 1, 0, 4}, {1, 2, 64, 1, 0, 4}, {1, 1, 64, 1, 0, 4}, {2, 1, 32, 1, 0, 4}};
// With more than 32 sums to an item, Intel's compiler may keep them in memory. Its compute unit is a vector engine, and
// a work-group fills several.
constexpr Tile xmx_tiles[] = {{2, 1, 64, 1, 0, 1}, {1, 1, 64, 1, 0, 1}, {2, 1, 32, 1, 0, 1}};

constexpr Units all_units[] = {{Instruction::mma, "MMA", 0, mma_tiles, mma_tiles},
                               {Instruction::wgmma, "WGMMA", 0, hopper_gather_tiles, hopper_weight_tiles},
                               {Instruction::emulated, "EMULATED", 0, hopper_gather_tiles, hopper_weight_tiles},
                               {Instruction::mma_sm75, "MMA_SM75", 0, sm75_tiles, sm75_tiles},
                               {Instruction::mfma, "MFMA", 64, amd_gather_tiles, amd_weight_tiles},
                               {Instruction::wmma, "WMMA", 32, amd_gather_tiles, amd_weight_tiles},
                               {Instruction::wmma_gfx12, "WMMA_GFX12", 32, amd_gather_tiles, amd_weight_tiles},
                               {Instruction::xmx8, "XMX", 8, xmx_tiles, xmx_tiles},
                               {Instruction::xmx16, "XMX", 16, xmx_tiles, xmx_tiles}};

bool is_xmx(Instruction instruction) { return instruction == Instruction::xmx8 || instruction == Instruction::xmx16; }

}  // namespace

const Units& units_of(Instruction instruction) {
  return *std::ranges::find(all_units, instruction, &Units::instruction);
}

void define_units(runtime::ProgramSource& source, const Site& site, Instruction instruction) {
  const Units& units = units_of(instruction);
  source.define("WGMMA", 0)
      .define("MMA_SM75", 0)
      .define("XMX", 0)
      .define("EMULATED", site.target.device.emulates_matrix_units);
  source.define(units.macro);
  source.define("WAVE", units.wave)
      .define("ROUNDS_IN_HARDWARE", units.wave == 0 && instruction != Instruction::emulated);
  source.retarget_to_sm90a = instruction == Instruction::wgmma;
  source.large_register_file = is_xmx(instruction) && !site.target.device.emulates_matrix_units;
}

std::vector<Tile> tiles_that_fit(const Site& site, Instruction instruction, Pass pass) {
  const Units& units = units_of(instruction);
  const runtime::Abilities& device = site.target.device;
  const std::span<const Tile> table = pass == Pass::weight_gradient ? units.weight_tiles : units.gather_tiles;
  if (instruction == Instruction::wgmma || instruction == Instruction::emulated) return {table.begin(), table.end()};
  const uint64_t reserved = instruction == Instruction::mma ? 1024 : 0;  // by the driver, for each work-group
  std::vector<Tile> tiles;
  for (Tile tile : table) {
    const uint64_t lines = tile.rows() + (pass == Pass::forward ? tile.columns : base::round_up(tile.columns, 64));
    const uint64_t bytes = tile.stages * lines * 128;
    if (units.wave > 0 && (bytes > device.local_bytes || tile.items() > device.max_work_group)) continue;
    if (device.unit_local_bytes > 0)
      tile.resident = std::min(tile.resident, static_cast<int>(device.unit_local_bytes / (bytes + reserved)));
    tiles.push_back(tile);
  }
  return tiles;
}

}  // namespace convoy::backends::matrix
