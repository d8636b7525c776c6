#include "core/ir/ops/loss.hpp"

#include <fmt/core.h>

#include "core/ir/plain.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::ir {
namespace {

Extent rows_of(int samples, int columns) { return {.samples = samples, .channels = columns}; }

void append_loss(Recipe& recipe, const KernelContext& context, int samples, int width, const char* kernel,
                 const Arguments& first, ValueId totals) {
  const plain::RowTeams teams(context.device, samples, width);
  const int64_t groups = teams.groups();
  const Scratch partials = groups > 1 ? plain::real_scratch(recipe, context, groups * total_count) : Scratch{};
  const Argument destination = groups > 1 ? Argument{partials} : Tensor{totals};
  recipe.add(teams.launch(context.source("plain/loss.cl"), kernel,
                          first + Arguments{destination, Tensor{context.graph.state}, samples}));
  if (groups > 1) plain::append_slice_sum(recipe, context, {partials, groups, total_count, Tensor{totals}});
}

}  // namespace

Operands CrossEntropy::operands() const {
  const Extent rows = rows_of(samples, classes);
  return {in(scores, rows), in(labels, rows_of(samples, sizeof(Label) / sizeof(int32_t)), Content::labels),
          out(dscores, rows), out(totals, int64_t{total_count}, Content::totals)};
}

std::string CrossEntropy::describe() const { return fmt::format("cross_entropy {}x{}", samples, classes); }

void CrossEntropy::plain(Recipe& recipe, const KernelContext& context) const {
  append_loss(recipe, context, samples, classes, "cross_entropy",
              {Tensor{scores}, Tensor{labels}, plain::as_real(context, label_smoothing), Tensor{dscores}}, totals);
}

Operands SquaredError::operands() const {
  const Extent rows = rows_of(samples, outputs);
  return {in(y, rows), in(targets, rows), out(dy, rows), out(totals, int64_t{total_count}, Content::totals)};
}

std::string SquaredError::describe() const { return fmt::format("squared_error {}x{}", samples, outputs); }

void SquaredError::plain(Recipe& recipe, const KernelContext& context) const {
  append_loss(recipe, context, samples, outputs, "squared_error", {Tensor{y}, Tensor{targets}, Tensor{dy}}, totals);
}

}  // namespace convoy::ir
