#include "core/ir/ops/attention.hpp"

#include <fmt/core.h>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

KernelLaunch on_rows(const KernelContext& context, const char* kernel, const Arguments& memory, int64_t rows,
                     int width) {
  return plain::RowTeams(context.device, rows, width)
      .launch(context.source("plain/softmax.cl"), kernel, memory + Arguments{plain::as_long(rows)});
}

// The launches that both passes are made of. A "square" is a tokens x tokens matrix for each head.
struct AttentionSteps {
  using Matrices = plain::Matrices;
  enum Part { query, key, value };

  Recipe& recipe;
  const KernelContext& context;
  plain::AttentionKernels kernels;
  Extent extent;
  int heads;
  int tokens = extent.width, depth = extent.channels / heads;
  int64_t sequences = int64_t{extent.samples} * extent.height, square_rows = sequences * heads * tokens;

  Matrices heads_of(ValueId y) const { return {Tensor{y}, 0, tokens * extent.channels, depth, extent.channels}; }
  Matrices part_of(ValueId qkv, Part part) const {
    return {Tensor{qkv}, part * extent.channels, 3 * tokens * extent.channels, depth, 3 * extent.channels};
  }

  // scale * a b', as a new square.
  Matrices compare(const Matrices& a, const Matrices& b, double scale) const {
    const size_t bytes = static_cast<size_t>(square_rows) * tokens * base::size_of(context.graph.storage_type);
    const Matrices square{recipe.scratch(bytes), 0, heads * tokens * tokens, tokens * tokens, tokens};
    kernels.products(recipe, context, {sequences, heads, tokens, tokens, depth, scale}, a, b.transposed(), square);
    return square;
  }
  void mix(const Matrices& square, const Matrices& from, const Matrices& to, double scale = 1) const {
    kernels.products(recipe, context, {sequences, heads, tokens, depth, tokens, scale}, square, from, to);
  }
  Matrices scores(ValueId qkv, double scale) const { return compare(part_of(qkv, query), part_of(qkv, key), scale); }
  void softmax(const Matrices& square) const { kernels.softmax(recipe, context, square.memory, square_rows, tokens); }
  void on_square(const char* kernel, const Matrices& square, const Arguments& others) const {
    recipe.add(on_rows(context, kernel, Arguments{square.memory} + others, square_rows, tokens));
  }
};

Extent log_sums_extent(const Extent& extent, int heads) {
  return {extent.samples, extent.height * heads, extent.width, 1};
}

}  // namespace

void plain::append_softmax(Recipe& recipe, const KernelContext& context, const Argument& memory, int64_t rows,
                           int width) {
  recipe.add(on_rows(context, "softmax", {memory, memory}, rows, width));
}

void plain::append_softmax_gradient(Recipe& recipe, const KernelContext& context, const Argument& dy, const Argument& y,
                                    int64_t rows, int width) {
  recipe.add(on_rows(context, "softmax_gradient", {dy, y, dy}, rows, width));
}

Operands Attend::operands() const {
  return {in(qkv, extent.with_channels(3 * extent.channels)), out(y, extent),
          out(log_sums, log_sums_extent(extent, heads), Content::log_sums)};
}

std::string Attend::describe() const {
  return fmt::format("attend {} heads {}{}", text_of(extent), heads, note(log_sums, "log_sums"));
}

void Attend::backward(Backward& pass, ValueId dy) { pass.give(qkv, AttendGradient{extent, heads, scale, dy, qkv}); }

void Attend::plain(Recipe& recipe, const KernelContext& context, const plain::AttentionKernels& kernels) const {
  const AttentionSteps steps{recipe, context, kernels, extent, heads};
  const plain::Matrices square = steps.scores(qkv, scale);
  if (log_sums != no_value) steps.on_square("log_sum_exp", square, {Tensor{log_sums}});
  steps.softmax(square);
  steps.mix(square, steps.part_of(qkv, AttentionSteps::value), steps.heads_of(y));
}

Operands AttendGradient::operands() const {
  const Extent packed = extent.with_channels(3 * extent.channels);
  return {in(dy, extent), in(qkv, packed), out(dqkv, packed), in(y, extent),
          in(log_sums, log_sums_extent(extent, heads), Content::log_sums)};
}

std::string AttendGradient::describe() const {
  return fmt::format("attend_gradient {} heads {}{}", text_of(extent), heads, note(log_sums, "log_sums"));
}

void AttendGradient::plain(Recipe& recipe, const KernelContext& context, const plain::AttentionKernels& kernels) const {
  using enum AttentionSteps::Part;
  const AttentionSteps steps{recipe, context, kernels, extent, heads};
  const plain::Matrices probabilities = steps.scores(qkv, scale);
  if (log_sums == no_value) {
    steps.softmax(probabilities);
  } else {
    steps.on_square("softmax_by_log_sums", probabilities, {Tensor{log_sums}});
  }
  steps.mix(probabilities.transposed(), steps.heads_of(dy), steps.part_of(dqkv, value));
  const plain::Matrices dscores = steps.compare(steps.heads_of(dy), steps.part_of(qkv, value), 1);
  if (y == no_value) {
    kernels.softmax_gradient(recipe, context, dscores.memory, probabilities.memory, steps.square_rows, steps.tokens);
  } else {
    steps.on_square("score_gradients", dscores, {probabilities.memory, Tensor{dy}, Tensor{y}, heads, steps.depth});
  }
  steps.mix(dscores, steps.part_of(qkv, key), steps.part_of(dqkv, query), scale);
  steps.mix(dscores.transposed(), steps.part_of(qkv, query), steps.part_of(dqkv, key), scale);
}

}  // namespace convoy::ir
