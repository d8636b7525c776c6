#include "core/ir/ops/custom.hpp"

#include <fmt/core.h>

#include "core/ir/plain.hpp"

namespace convoy::ir {

Operands Custom::operands() const {
  Operands operands;
  for (const ValueId& id : inputs) operands.push_back(in(id, 0, Content::activation));
  for (const ValueId& id : outputs) operands.push_back(out(id, 0, Content::activation));
  return operands;
}

std::string Custom::describe() const { return fmt::format("custom {} {} {}", label, kernel, work_items); }

void Custom::plain(Recipe& recipe, const KernelContext& context) const {
  Arguments arguments;
  for (const Operand& operand : operands()) arguments.emplace_back(Tensor{operand.id});
  arguments.emplace_back(Tensor{context.graph.state});
  // The grid is exact, so a user's kernel needs no bounds check.
  const auto items = static_cast<size_t>(work_items);
  size_t size = plain::group_size;
  while (items % size != 0) --size;
  recipe.add({{.file = label, .text = source}, kernel, std::move(arguments), {{items / size, 1, 1}, {size, 1, 1}}});
}

}  // namespace convoy::ir
