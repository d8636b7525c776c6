#include "core/plan/hoisting.hpp"

#include <algorithm>

namespace convoy::plan {
namespace {

bool follows_parameters_alone(const ir::Graph& graph, const ir::Argument& argument) {
  const auto* tensor = std::get_if<ir::Tensor>(&argument);
  if (tensor == nullptr || tensor->id == ir::no_value) return true;
  const ir::Storage storage = graph.values[tensor->id].storage;
  if (storage == ir::Storage::master || storage == ir::Storage::operand) return true;
  return storage == ir::Storage::kept && std::ranges::any_of(graph.prepare, [&](const ir::Op& op) {
           return std::ranges::count(outputs_of(op), tensor->id) > 0;
         });
}

}  // namespace

bool packs_fixed_weights(const ir::Graph& graph, const ir::KernelLaunch& launch) {
  const auto is_fixed = [&](const ir::Argument& argument) { return follows_parameters_alone(graph, argument); };
  return launch.packs_weights && std::ranges::all_of(launch.arguments, is_fixed);
}

Hoisted hoisted_from(const ir::Graph& graph, const ir::Recipe& recipe) {
  Hoisted hoisted;
  if (graph.first_backward_op < graph.ops.size()) return hoisted;
  for (size_t index = 0; index < recipe.launches.size(); ++index) {
    const auto* launch = std::get_if<ir::KernelLaunch>(&recipe.launches[index]);
    if (launch == nullptr || !packs_fixed_weights(graph, *launch)) continue;
    hoisted.launches.insert(index);
    for (const ir::Argument& argument : launch->arguments) {
      if (const auto* scratch = std::get_if<ir::Scratch>(&argument)) hoisted.scratch.insert(scratch->index);
    }
  }
  return hoisted;
}

}  // namespace convoy::plan
