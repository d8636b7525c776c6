// Attention on tensor cores, by kernels/matrix/attention.cl.

#include "core/ir/ops/attention.hpp"

#include <numbers>

#include "core/backends/matrix/passes.hpp"

namespace convoy::backends::matrix {
namespace {

// What the two ops share.
struct Heads {
  Extent extent;
  int count = 0;
  double scale = 0;

  int depth() const { return extent.channels / count; }
  int64_t in_all_sequences() const { return int64_t{extent.samples} * extent.height * count; }
  int64_t token_blocks() const { return base::ceil_div(extent.width, 16); }
};

Heads heads_at(const Site& site) {
  if (const auto* op = site.op<Attend>()) return {op->extent, op->heads, op->scale};
  if (const auto* op = site.op<AttendGradient>()) return {op->extent, op->heads, op->scale};
  return {};
}

enum class AttentionKernel { attend, query_gradients, key_gradients };

KernelLaunch attention_launch(const Site& site, Instruction instruction, AttentionKernel kernel, int most_warps,
                              Arguments arguments) {
  using enum AttentionKernel;
  const Heads heads = heads_at(site);
  const int64_t groups = base::ceil_div(heads.token_blocks(), most_warps);
  const int64_t warps = base::ceil_div(heads.token_blocks(), groups);
  runtime::ProgramSource source = site.source("matrix/attention.cl");
  source.define("FORWARD", kernel == attend).define("QUERY_GRADIENTS", kernel == query_gradients);
  source.define("KEY_GRADIENTS", kernel == key_gradients).define("WARPS", warps);
  source.define("TOKENS", heads.extent.width).define("HEADS", heads.count).define("DEPTH", heads.depth());
  source.define("TILE", heads.depth() <= 80 ? 64 : 32);  // so that two stages fit 48 KiB
  source.define("EMULATED", instruction == Instruction::emulated);
  source.define("ROUNDS_IN_HARDWARE", instruction != Instruction::emulated);
  // A compute unit holds 16 warps of 128 registers, or 12 of 168.
  if (heads.depth() <= 64 && warps >= 4) source.define("RESIDENT_GROUPS", (kernel == key_gradients ? 12 : 16) / warps);
  constexpr const char* names[] = {"attend", "query_gradients", "key_gradients"};
  return {source,
          names[static_cast<int>(kernel)],
          std::move(arguments),
          {{static_cast<size_t>(heads.in_all_sequences() * groups), 1, 1}, {static_cast<size_t>(warps * 32), 1, 1}}};
}

}  // namespace

size_t covers_attention(const Site& site, Instruction instruction) {
  const Heads heads = heads_at(site);
  // The softmax takes its maximum before it scales.
  return heads.scale > 0 && fits(site, instruction, {heads.extent.with_channels(3 * heads.extent.channels)}) &&
         heads.depth() % 8 == 0 && heads.depth() <= 128;
}

std::vector<Tuning> attention_tunings(const Site& site) {
  if (site.op<Attend>() != nullptr) return {{{"query_warps", 8}}, {{"query_warps", 4}}};
  const auto tuning = [](int queries, int keys) { return Tuning{{"query_warps", queries}, {"key_warps", keys}}; };
  return {tuning(8, 4), tuning(4, 4), tuning(8, 6)};
}

Recipe build_attention(const Site& site, Instruction instruction, const Tuning& tuning) {
  using enum AttentionKernel;
  const Heads heads = heads_at(site);
  const auto sharpness = static_cast<float>(heads.scale * std::numbers::log2e);
  Recipe recipe;
  if (const auto* op = site.op<Attend>()) {
    recipe.add(attention_launch(site, instruction, attend, tuning.at("query_warps"),
                                {Tensor{op->qkv}, Tensor{op->y}, sharpness}));
    return recipe;
  }
  const AttendGradient& op = *site.op<AttendGradient>();
  const Scratch notes = recipe.scratch(heads.in_all_sequences() * heads.token_blocks() * 16 * 2 * sizeof(float));
  const Arguments arguments{Tensor{op.qkv},  Tensor{op.dy}, notes,
                            Tensor{op.dqkv}, sharpness,     static_cast<float>(heads.scale)};
  recipe.add(attention_launch(site, instruction, query_gradients, tuning.at("query_warps"), arguments));
  recipe.add(attention_launch(site, instruction, key_gradients, tuning.at("key_warps"), arguments));
  return recipe;
}

}  // namespace convoy::backends::matrix
