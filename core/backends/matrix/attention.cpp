// Attention on tensor cores, by kernels/matrix/attention/.

#include "core/ir/ops/attention.hpp"

#include <array>
#include <numbers>
#include <numeric>

#include "core/backends/matrix/passes.hpp"
#include "core/backends/matrix/units.hpp"

namespace convoy::backends::matrix {
namespace {

using Parts = std::array<ValueId, 3>;  // q, k and v, or their gradients

struct AttentionRun {
  size_t count = 0;
  Extent extent;
  int heads = 1;
  double scale = 0;
  Parts inputs{};
  Parts results{};  // y, or the gradients
  ValueId dy = no_value;
  ValueId log_sums = no_value, saved_y = no_value;

  int depth() const { return extent.channels / heads; }
  int64_t all_heads() const { return int64_t{extent.samples} * extent.height * heads; }
  int64_t token_blocks() const { return base::ceil_div(extent.width, 16); }
};

AttentionRun packed_run(const Site& site, size_t at) {
  if (const auto* op = site.op<Attend>(at)) {
    return {at + 1, op->extent, op->heads, op->scale, {op->qkv, op->qkv, op->qkv}, {op->y}, no_value, op->log_sums};
  }
  const auto* op = site.op<AttendGradient>(at);
  if (op == nullptr) return {};
  return {at + 1, op->extent,   op->heads, op->scale, {op->qkv, op->qkv, op->qkv}, {op->dqkv, op->dqkv, op->dqkv},
          op->dy, op->log_sums, op->y};
}

AttentionRun match_attention(const Site& site) {
  const auto* join = site.op<JoinChannels>();
  if (join == nullptr) return packed_run(site, 0);
  AttentionRun run = packed_run(site, 1);
  const int channels = run.extent.channels;
  if (run.count == 0 || run.inputs[0] != join->whole || site.escapes(join->whole, run.count) ||
      join->part_channels != std::vector(3, channels)) {
    return {};
  }
  std::ranges::copy(join->parts, run.inputs.begin());
  if (run.dy == no_value) return run;
  const ValueId packed = run.results[0];
  for (int part = 2; part >= 0; --part) {
    const auto* slice = site.op<SliceChannels>(run.count++);
    if (slice == nullptr || slice->whole != packed || slice->first != part * channels) return {};
    run.results[part] = slice->part;
  }
  return site.escapes(packed, run.count) ? AttentionRun{} : run;
}

enum class AttentionKernel { attend, query_gradients, key_gradients };

KernelLaunch attention_launch(const Site& site, Instruction instruction, AttentionKernel kernel, int most_warps,
                              const Arguments& after_inputs) {
  using enum AttentionKernel;
  const AttentionRun run = match_attention(site);
  const bool by_warpgroups = instruction == Instruction::wgmma;
  const int64_t even_warps = base::ceil_div(run.token_blocks(), base::ceil_div(run.token_blocks(), most_warps));
  const int64_t warps = base::round_up(even_warps, by_warpgroups ? 4 : 1);
  const int64_t groups = base::ceil_div(run.token_blocks(), warps);
  runtime::ProgramSource source = site.source("matrix/attention/attention.cl");
  source.define("FORWARD", kernel == attend).define("QUERY_GRADIENTS", kernel == query_gradients);
  source.define("KEY_GRADIENTS", kernel == key_gradients).define("PACKED", run.count == 1);
  source.define("LOG_SUMS", kernel != key_gradients && run.log_sums != no_value);
  source.define("WARPS", warps).define("WARP_GROUPS", groups);
  source.define("TOKENS", run.extent.width).define("HEADS", run.heads).define("DEPTH", run.depth());
  source.define("RUN", std::gcd(run.depth(), 8));
  source.define("TILE", run.depth() <= 80 ? 64 : 32);  // so that two stages fit 48 KiB
  define_units(source, site, instruction);
  source.define("SPAN", by_warpgroups ? 32 : 16);
  // A compute unit holds 16 warps of 128 registers, or 12 of 168.
  if (run.depth() <= 64 && warps >= 4 && instruction != Instruction::mma_sm75)
    source.define("RESIDENT_GROUPS", (kernel == key_gradients ? 12 : 16) / warps);
  constexpr const char* names[] = {"attend", "query_gradients", "key_gradients"};
  return {source,
          names[static_cast<int>(kernel)],
          Arguments{Tensor{run.inputs[0]}, Tensor{run.inputs[1]}, Tensor{run.inputs[2]}} + after_inputs,
          {{static_cast<size_t>(run.all_heads() * groups), 1, 1}, {static_cast<size_t>(warps * 32), 1, 1}}};
}

}  // namespace

size_t covers_attention(const Site& site, Instruction instruction) {
  const AttentionRun run = match_attention(site);
  // The softmax takes its maximum before it scales.
  const bool suits =
      run.scale > 0 && run.depth() % 2 == 0 && run.depth() <= (instruction == Instruction::wgmma ? 64 : 128);
  return suits && fits(site, instruction, {run.extent.with_channels(3 * run.extent.channels)}) ? run.count : 0;
}

std::vector<Tuning> attention_tunings(const Site& site, Instruction instruction) {
  // Warpgroups that share a work-group wait for each other, and so want the tensor cores at the same time. Only
  // a long sequence gains more from the loads that they share.
  constexpr int many_tokens = 2048;
  const bool apart = instruction == Instruction::wgmma && match_attention(site).extent.width < many_tokens;
  const auto [best, other] = apart ? std::pair(4, 8) : std::pair(8, 4);
  if (match_attention(site).dy == no_value) return {{{"query_warps", best}}, {{"query_warps", other}}};
  const auto tuning = [](int queries, int keys) { return Tuning{{"query_warps", queries}, {"key_warps", keys}}; };
  return {tuning(best, 4), tuning(other, 4), tuning(8, 6)};
}

Recipe build_attention(const Site& site, Instruction instruction, const Tuning& tuning) {
  using enum AttentionKernel;
  const AttentionRun run = match_attention(site);
  const auto sharpness = static_cast<float>(run.scale * std::numbers::log2e);
  const Tensor first{run.results[0]}, second{run.results[1]}, third{run.results[2]};
  const int query_warps = tuning.at("query_warps");
  if (run.dy == no_value)
    return {{attention_launch(site, instruction, attend, query_warps, {first, Tensor{run.log_sums}, sharpness})}};
  Recipe recipe;
  const Scratch notes = recipe.scratch(run.all_heads() * run.token_blocks() * 16 * 2 * sizeof(float));
  const Arguments shared{Tensor{run.dy}, notes, sharpness, static_cast<float>(run.scale)};
  recipe.add(attention_launch(site, instruction, query_gradients, query_warps,
                              shared + Arguments{Tensor{run.saved_y}, Tensor{run.log_sums}, first}));
  recipe.add(
      attention_launch(site, instruction, key_gradients, tuning.at("key_warps"), shared + Arguments{second, third}));
  return recipe;
}

}  // namespace convoy::backends::matrix
