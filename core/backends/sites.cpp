#include "core/backends/sites.hpp"

#include <cstdint>
#include <set>

#include "core/base/text.hpp"

namespace convoy::backends {

std::span<const Op> ops_in(const Graph& graph, const OpRange& range) {
  return std::span(range.prepare ? graph.prepare : graph.ops).subspan(range.first, range.count);
}

Sites::Sites(const Graph& graph, Target target)
    : graph_(graph), target_(std::move(target)), read_until_(graph.values.size()) {
  size_t index = 0;
  for (const auto* ops : {&graph.prepare, &graph.ops}) {
    for (const Op& op : *ops) {
      ++index;
      for (const ValueId id : inputs_of(op)) read_until_[id] = index;
    }
  }
  for (size_t id = 0; id < graph.values.size(); ++id) {
    if (graph.values[id].storage != Storage::temporary) read_until_[id] = SIZE_MAX;
  }
}

Site Sites::at(const OpRange& range) const {
  const size_t start = range.first + (range.prepare ? 0 : graph_.prepare.size());
  return {graph_, target_, ops_in(graph_, range), start, read_until_};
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

Work work_of(const Site& site) {
  Work work;
  for (const Op& op : site.ops) work.flops += op.flops();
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

}  // namespace convoy::backends
