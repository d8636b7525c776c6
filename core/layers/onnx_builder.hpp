#pragma once

#include "core/ir/graph.hpp"
#include "core/layers/onnx_graph.hpp"

namespace convoy::layers {

// The ONNX graph that layers add their nodes to. Tensors are NCHW, or N x features where they are flat.
// Each call returns the name of the tensor that it made.
class OnnxBuilder {
 public:
  // `graph.initializers` already holds the parameters.
  OnnxBuilder(OnnxGraph& graph, const std::vector<ir::Parameter>& parameters)
      : graph_(graph), parameters_(parameters) {}

  const std::string& parameter(int index) const { return parameters_[index].name; }

  std::string node(const std::string& type, std::vector<std::string> inputs, OnnxGraph::Attributes attributes = {}) {
    const std::string name = new_name(type);
    graph_.nodes.push_back({type, std::move(inputs), {name}, std::move(attributes), name});
    return graph_.nodes.back().name;
  }
  std::string constant(base::HostTensor tensor) {
    return keep({.shape = tensor.shape, .floats = std::move(tensor.values)});
  }
  std::string scalar(float value) { return constant({.values = {value}}); }
  std::string integers(std::vector<int64_t> shape, std::vector<int64_t> values) {
    return keep({.shape = std::move(shape), .type = OnnxTensor::int64, .integers = std::move(values)});
  }
  // A size of 0 keeps the input's, and -1 takes what is left.
  std::string reshape(const std::string& x, const std::vector<int64_t>& sizes) {
    return node("Reshape", {x, integers({std::ssize(sizes)}, sizes)});
  }
  std::string transpose(const std::string& x, std::vector<int64_t> axes) {
    return node("Transpose", {x}, {{"perm", std::move(axes)}});
  }

 private:
  std::string new_name(const std::string& kind) {
    std::string name = kind + "_" + std::to_string(names_++);
    return graph_.initializers.contains(name) ? new_name(kind) : name;
  }
  // As a node, so that importing the file again does not take it for a weight.
  std::string keep(OnnxTensor tensor) { return node("Constant", {}, {{"value", shared_tensor(std::move(tensor))}}); }

  OnnxGraph& graph_;
  const std::vector<ir::Parameter>& parameters_;
  int names_ = 0;
};

}  // namespace convoy::layers
