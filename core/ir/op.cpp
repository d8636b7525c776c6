#include "core/ir/op.hpp"

namespace convoy::ir {
namespace {

std::vector<ValueId> ids_of(const Op& op, bool written) {
  std::vector<ValueId> ids;
  for (const Operand& operand : operands_of(op)) {
    if (operand.written == written) ids.push_back(operand.id);
  }
  return ids;
}

}  // namespace

Operands operands_of(const Op& op) {
  Operands operands = op.entry_->operands();
  std::erase_if(operands, [](const Operand& operand) { return operand.id == no_value; });
  return operands;
}

std::vector<ValueId> inputs_of(const Op& op) { return ids_of(op, false); }

std::vector<ValueId> outputs_of(const Op& op) { return ids_of(op, true); }

std::string describe(const Op& op) { return op.entry_->describe(); }

std::string note(ValueId optional, const char* name) { return optional == no_value ? "" : std::string(" +") + name; }

}  // namespace convoy::ir
