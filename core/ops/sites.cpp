#include "core/ops/sites.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "core/base/text.hpp"

namespace convoy::ops {
namespace {

constexpr int needed_later = std::numeric_limits<int>::max();

}  // namespace

std::span<const Op> ops_in(const Graph& graph, const OpRange& range) {
  return std::span(range.prepare ? graph.prepare : graph.ops).subspan(range.first, range.count);
}

Sites::Sites(const Graph& graph, Target target)
    : graph_(graph), target_(std::move(target)), last_reader_(graph.values.size()) {
  int index = 0;
  for (const auto* ops : {&graph.prepare, &graph.ops}) {
    for (const Op& op : *ops) {
      ++index;
      for (const ValueId id : inputs_of(op)) last_reader_[id] = index;
    }
  }
  for (size_t id = 0; id < graph.values.size(); ++id) {
    if (graph.values[id].storage != Storage::temporary) last_reader_[id] = needed_later;
  }
}

Site Sites::at(const OpRange& range) {
  const auto first = static_cast<int>(range.first + (range.prepare ? 0 : graph_.prepare.size()));
  std::vector<int>& read_until = read_until_.emplace_back(last_reader_);
  for (int& index : read_until) {
    index = index - first > static_cast<int>(range.count) ? needed_later : std::max(0, index - first);
  }
  return {graph_, target_, ops_in(graph_, range), read_until};
}

OpRange Sites::reach_from(bool prepare, size_t first) const {
  const std::vector<Op>& ops = prepare ? graph_.prepare : graph_.ops;
  const size_t limit = !prepare && first < graph_.first_backward_op ? graph_.first_backward_op : ops.size();
  size_t end = first;
  while (end < limit && !ops[end].as<Exchange>()) ++end;
  return {prepare, first, end - first};
}

std::vector<ValueId> inputs_of(const Site& site) {
  std::vector<ValueId> inputs;
  std::set<ValueId> seen;
  for (const Op& op : site.ops) {
    for (const ValueId id : inputs_of(op)) {
      if (seen.insert(id).second) inputs.push_back(id);
    }
    for (const ValueId id : outputs_of(op)) seen.insert(id);
  }
  return inputs;
}

std::vector<ValueId> outputs_of(const Site& site) {
  std::vector<ValueId> outputs;
  for (const Op& op : site.ops) {
    for (const ValueId id : outputs_of(op)) {
      if (site.escapes(id, site.ops.size())) outputs.push_back(id);
    }
  }
  return outputs;
}

const ConvShape* conv_shape_of(const Op& op) {
  if (const auto* forward = op.as<Convolve>()) return &forward->shape;
  if (const auto* data = op.as<ConvDataGradient>()) return &data->shape;
  if (const auto* weight = op.as<ConvWeightGradient>()) return &weight->shape;
  return nullptr;
}

Work work_of(const Site& site) {
  Work work;
  for (const Op& op : site.ops) {
    if (const ConvShape* shape = conv_shape_of(op)) work.flops += shape->flops();
  }
  for (const auto& ids : {inputs_of(site), outputs_of(site)}) {
    for (const ValueId id : ids) work.bytes += static_cast<double>(site.value(id).bytes());
  }
  return work;
}

std::string describe(const Site& site) {
  std::vector<std::string> parts;
  for (const Op& op : site.ops) parts.push_back(describe(op));
  return base::join(parts, " | ");
}

}  // namespace convoy::ops
