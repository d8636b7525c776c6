#include "tests/ops/host_inputs.hpp"

#include <cmath>
#include <set>

#include "core/base/random.hpp"
#include "core/ir/graph.hpp"
#include "core/ir/ops/pointwise.hpp"

namespace convoy::testing {
namespace {

using base::DType;
using ir::Content;

double exact_in(DType type, double value) {
  if (type == DType::bf16) return base::from_bf16(base::to_bf16(static_cast<float>(value)));
  if (type == DType::f16) return base::from_f16(base::to_f16(static_cast<float>(value)));
  return type == DType::f32 ? static_cast<float>(value) : value;
}

std::vector<double> random_labels(const ir::Extent& scores, base::Random& random) {
  std::vector<ir::Label> labels(scores.samples);
  for (ir::Label& label : labels) {
    label = {static_cast<int32_t>(random.below(scores.channels)), static_cast<int32_t>(random.below(scores.channels)),
             static_cast<float>(random.below(3)) / 4};
  }
  return plan::label_values(labels);
}

double random_element(Content content, int64_t index, int64_t count, base::Random& random) {
  switch (content) {
    case Content::mask:
      return static_cast<double>(random.below(256));
    case Content::targets:  // of a mask, a class or none
      return static_cast<double>(random.below(4)) - 1 + random.uniform() * static_cast<double>(random.below(2));
    case Content::choice:
      return static_cast<double>(random.below(4));
    case Content::moments:
      return index < count / 3 * 2 ? random.uniform(0.5, 2) : 50;
    case Content::variance:
    case Content::group_moments:
      return random.uniform(0.5, 2);
    default:
      return 3 * random.normal();  // wide enough to pass relu6's upper limit
  }
}

std::vector<double> random_operand(const ir::Operand& operand, const ir::Value& value, int live) {
  base::Random random(operand.id, base::RandomUse::synthetic);
  const bool is_float = value.type != DType::u8 && value.type != DType::i32;
  std::vector<double> numbers(value.count);
  for (int64_t i = 0; i < value.count; ++i) {
    const bool padding = is_float && operand.samples > 0 && i >= live * operand.per_sample;
    numbers[i] = padding ? std::nan("") : exact_in(value.type, random_element(operand.content, i, value.count, random));
  }
  return numbers;
}

}  // namespace

ir::StepState state_with_live(int live) {
  return {.random_key = 17, .first_sample = 40, .live = live, .batch_samples = live + 3};
}

plan::HostValues random_inputs(const ir::Graph& graph, int live) {
  plan::HostValues inputs;
  std::set<ir::ValueId> known;
  base::Random random(0, base::RandomUse::synthetic);
  for (const ir::Op& op : graph.ops) {
    for (const ir::Operand& operand : ir::operands_of(op)) {
      if (!known.insert(operand.id).second || operand.written) continue;
      inputs[operand.id] = operand.content == Content::labels
                               ? random_labels(ir::operands_of(op).front().extent, random)
                               : random_operand(operand, graph.values[operand.id], live);
      if (!needs_positive_input(op)) continue;
      for (double& value : inputs[operand.id]) value = exact_in(graph.storage_type, std::abs(value) + 0.1);
    }
  }
  return inputs;
}

plan::HostValues run_plain(ir::Graph graph, const plan::HostValues& inputs, const ir::StepState& state,
                           const runtime::Device& device) {
  for (ir::Value& value : graph.values) value.storage = ir::Storage::kept;
  return plan::run_graph(device, graph, inputs, state, {.fuse = false, .plain_only = true, .separate_buffers = true});
}

std::vector<DType> storage_types() {
  if (test_device().abilities().fp64) return {DType::f32, DType::bf16, DType::f16, DType::f64};
  return {DType::f32, DType::bf16, DType::f16};
}

}  // namespace convoy::testing
