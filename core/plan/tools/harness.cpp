#include "core/plan/tools/harness.hpp"

#include <fmt/core.h>

#include <set>

#include "core/plan/host_values.hpp"

namespace convoy::plan {
namespace {

// Gives inputs and results memory of their own, and returns the results.
std::vector<ir::ValueId> expose(ir::Graph& graph, const HostValues& inputs) {
  std::set<ir::ValueId> read, written;
  for (const auto* list : {&graph.prepare, &graph.ops}) {
    for (const ir::Op& op : *list) {
      for (const ir::ValueId id : inputs_of(op)) read.insert(id);
      for (const ir::ValueId id : outputs_of(op)) written.insert(id);
    }
  }
  const auto keep = [&](ir::ValueId id) {
    if (graph.values[id].storage == ir::Storage::temporary) graph.values[id].storage = ir::Storage::kept;
  };
  for (const ir::ValueId id : read) {
    if (written.contains(id)) continue;
    if (!inputs.contains(id) || std::ssize(inputs.at(id)) != graph.values[id].count) {
      throw base::InputError(fmt::format("value {} needs an input of {} elements", id, graph.values[id].count));
    }
    keep(id);
  }
  std::vector<ir::ValueId> results;
  for (const ir::ValueId id : written) {
    if (!read.contains(id)) keep(id);
    if (graph.values[id].storage != ir::Storage::temporary) results.push_back(id);
  }
  return results;
}

}  // namespace

HostValues run_graph(const runtime::Device& device, ir::Graph graph, const HostValues& inputs,
                     const ir::StepState& state, const PlanOptions& options) {
  if (graph.state == ir::no_value) graph.state = graph.add({base::DType::u8, sizeof state, ir::Storage::kept});
  const std::vector<ir::ValueId> results = expose(graph, inputs);
  const Executable executable = Executable::compile(graph, device, {}, options);
  const runtime::Queue queue = device.make_queue();
  for (const ir::ValueId id : results) queue.fill(executable.buffer(id), 0xff);
  for (const auto& [id, values] : inputs) {
    if (executable.buffer(id)) write_as<double>(queue, executable.buffer(id), graph.values[id].type, values);
  }
  queue.write_and_wait(executable.buffer(graph.state), 0, std::as_bytes(std::span(&state, 1)));
  executable.enqueue_prepare(queue);
  executable.enqueue_all(queue);
  HostValues outputs;
  for (const ir::ValueId id : results) {
    outputs[id] = read_as<double>(queue, executable.buffer(id), graph.values[id].type, graph.values[id].count);
  }
  return outputs;
}

std::vector<double> label_values(const std::vector<ir::Label>& labels) {
  std::vector<double> values;
  for (const ir::Label& label : labels) {
    for (const int32_t field : {label.first, label.second, std::bit_cast<int32_t>(label.second_share)}) {
      values.push_back(field);
    }
  }
  return values;
}

}  // namespace convoy::plan
