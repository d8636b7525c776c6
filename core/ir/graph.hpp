#pragma once

#include <string>
#include <vector>

#include "core/base/numbers.hpp"
#include "core/ir/op.hpp"

namespace convoy::ir {

constexpr base::DType real_type_of(base::DType storage_type) {
  return storage_type == base::DType::f64 ? base::DType::f64 : base::DType::f32;
}

enum class Storage {
  temporary,  // shares memory with others by lifetime
  kept,       // has memory to itself: inputs, outputs, and what `prepare` makes
  master,     // a parameter in the real type
  operand,    // a parameter in the storage type: its rounded copy in a 16-bit graph, else the master itself
  gradient,   // a parameter's gradient, or a running statistic's update
  totals,     // lies after the last gradient
  external,   // a buffer that whoever compiles the graph brings
};

struct Value {
  base::DType type = base::DType::f32;
  int64_t count = 0;
  Storage storage = Storage::temporary;
  int parameter = -1;  // for master, operand and gradient

  size_t bytes() const { return static_cast<size_t>(count) * base::size_of(type); }
};

enum class ParameterRole { weight, bias_or_norm, running_statistic };

struct Parameter {
  std::string name;
  std::vector<int64_t> shape;  // PyTorch's
  ParameterRole role = ParameterRole::weight;
  // Files hold [shape[0]][channels][taps] and devices hold [shape[0]][taps][channels]. Above 1 for a convolution,
  // and for a dense layer that reads a flattened image.
  int64_t taps = 1;
  bool frozen = false;
  double momentum = 0;  // a running statistic's
  // Files hold [inputs][outputs], as ONNX's MatMul wants, and devices its transpose. `taps` is then the outputs.
  bool transposed = false;

  int64_t count() const {
    int64_t product = 1;
    for (const int64_t size : shape) product *= size;
    return product;
  }
};

// One micro-batch's work, in order. Ops that a kernel may fuse are neighbours: a convolution's backward pass is its
// weight gradient and then its data gradient, and an Add follows the op that makes its later operand.
struct Graph {
  base::DType storage_type = base::DType::f32;
  int samples = 0;
  std::vector<Value> values;
  std::vector<Parameter> parameters;  // in layer order; the same in every graph of one model
  std::vector<Op> prepare;            // run again only when the parameters have changed
  std::vector<Op> ops;
  size_t first_backward_op = 0;  // the loss's index; ops.size() when inferring

  // These are Storage::kept.
  ValueId state = no_value;    // one StepState, as u8
  ValueId images = no_value;   // NHWC in the storage type
  ValueId labels = no_value;   // a Label for each sample (3 i32), or f32 targets; optional when inferring
  ValueId outputs = no_value;  // the last layer's values in f32, NCHW; optional when training
  ValueId scores = no_value;   // inference: `outputs` before any final softmax; with labels, ScorePixels' verdicts

  base::DType real_type() const { return real_type_of(storage_type); }
  ValueId add(const Value& value) {
    values.push_back(value);
    return static_cast<ValueId>(values.size() - 1);
  }
};

std::string describe(const Graph& graph);

// By value: how many of Graph::ops read it. For one that is not temporary, more than any op could account for.
std::vector<int> count_readers(const Graph& graph);

// The same work on another number of samples. Custom ops are left as they are.
Graph with_samples(Graph graph, int samples);

}  // namespace convoy::ir
