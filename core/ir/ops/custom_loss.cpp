#include "core/ir/ops/custom_loss.hpp"

#include <fmt/core.h>

#include "core/ir/plain.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::ir {

Operands CustomLoss::operands() const {
  const Extent rows{.samples = samples, .channels = outputs};
  return {in(y, rows),
          has_classes ? in(labels, rows.with_channels(sizeof(Label) / sizeof(int32_t)), Content::labels)
                      : in(labels, rows, Content::targets),
          out(dy, rows), out(totals, int64_t{total_count}, Content::totals)};
}

std::string CustomLoss::describe() const { return fmt::format("custom_loss {}x{}", samples, outputs); }

void CustomLoss::plain(Recipe& recipe, const KernelContext& context) const {
  runtime::ProgramSource program = context.source("custom_loss");
  program.text = fmt::format(
      "#include \"common/types.cl\"\n#line 1 \"custom_loss\"\n{}\n#include \"common/custom_loss.cl\"\n", source);
  const Scratch rows = plain::real_scratch(recipe, context, int64_t{3} * samples * outputs);
  const Scratch partials = plain::real_scratch(recipe, context, int64_t{samples} * total_count);
  recipe.add(plain::launch_over(
      samples, program.define("OUTPUTS", outputs).define("HAS_CLASSES", has_classes), "convoy_loss",
      {Tensor{y}, Tensor{labels}, Tensor{dy}, rows, partials, Tensor{context.graph.state}, samples}));
  plain::append_slice_sum(recipe, context, {partials, samples, total_count, Tensor{totals}});
}

}  // namespace convoy::ir
