#pragma once

// A model's graphs cut into pipeline stages, as plain values. With one stage they stay as they are.

#include "core/ir/graph.hpp"

namespace convoy::parallel {

enum class Pass { forward, backward };

// Where a model is cut. It depends on the model alone, so all ranks find the same.
struct StageCuts {
  int stages = 1;
  std::vector<int> first_layers;  // the Op::layer_index at which each stage but the first starts, rising

  int stage_of(const ir::Op& op) const;
};

// A value that one stage makes in a pass and another needs in the same pass. The first stage also sends itself its
// inputs, which it needs again for backward.
struct Crossing {
  ir::ValueId value = ir::no_value;
  int from = 0, to = 0;
  Pass pass = Pass::forward;
};

// Values keep their numbers. Each graph has only its own parameters.
struct StagedGraph {
  std::vector<ir::Graph> graphs;
  std::vector<Crossing> crossings;
};

// "4.body.1" for "4.body.1.weight".
std::string layer_of(const std::string& parameter);

StagedGraph split_graph(const ir::Graph& graph, const StageCuts& cuts);

// The copies of a crossing value that can be on their way at once, and the device memory that a stage's take. Those
// between two stages lie in host memory.
size_t mailbox_count(const StagedGraph& graph, const Crossing& crossing);
uint64_t mailbox_bytes(const StagedGraph& graph, int stage);

}  // namespace convoy::parallel
