#pragma once

#include <map>

#include "core/ir/graph.hpp"

namespace convoy::ir {

inline constexpr int no_parameter = -1;

// Adds values and ops to a graph.
class Builder {
 public:
  struct Mode {
    bool training = false;
    bool sync_batch_norm = false;
  };

  Builder(Graph start, Mode how);

  // Later ops serve this layer.
  void enter(std::string layer) { enter(std::move(layer), ++last_layer_index_); }
  void enter(std::string layer, int layer_index);
  // For another pass through the model, so that each layer gets the index that it had before.
  void restart_layers() { last_layer_index_ = 0; }

  // Appends the op, with a value made for each result that is new_value. Returns its first result.
  ValueId apply(Op op) { return append(graph.ops, std::move(op), Storage::temporary); }
  // Likewise, for an op of an inference graph that depends on parameters alone.
  ValueId prepare(Op op) { return append(graph.prepare, std::move(op), Storage::kept); }

  Extent extent(base::ImageShape shape) const { return {graph.samples, shape.height, shape.width, shape.channels}; }
  ValueId per_sample(base::DType type, int64_t count, Storage storage = Storage::temporary);
  ValueId reals(int64_t count, Storage storage = Storage::temporary);

  // Each gives no_value for no_parameter, and so does the gradient of a frozen one.
  ValueId master(int parameter) { return view_of(parameter, Storage::master, graph.real_type()); }
  ValueId operand(int parameter) { return view_of(parameter, Storage::operand, graph.storage_type); }
  ValueId gradient(int parameter);

  int next_random_stream() { return random_streams_++; }

  Graph graph;
  const Mode mode;

 private:
  ValueId append(std::vector<Op>& ops, Op op, Storage storage);
  ValueId view_of(int parameter, Storage storage, base::DType type);

  std::string layer_;
  int layer_index_ = 0, last_layer_index_ = 0, random_streams_ = 0;
  std::map<std::pair<int, Storage>, ValueId> views_;
};

// The element type of a float operand.
base::DType type_of(const Operand& operand, const Graph& graph);

}  // namespace convoy::ir
