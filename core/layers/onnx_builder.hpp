#pragma once

#include "core/ir/graph.hpp"
#include "core/layers/onnx_graph.hpp"

namespace convoy::layers {

// The ONNX graph that layers add their nodes to. Tensors are NCHW, or N x features where they are flat.
// Each call returns the name of the tensor that it made.
class OnnxBuilder {
 public:
  // `graph.constants` already holds the parameters.
  OnnxBuilder(OnnxGraph& graph, const std::vector<ir::Parameter>& parameters)
      : graph_(graph), parameters_(parameters) {}

  const std::string& parameter(int index) const { return parameters_[index].name; }

  std::string node(const std::string& type, std::vector<std::string> inputs, OnnxGraph::Attributes attributes = {}) {
    graph_.nodes.push_back({type, std::move(inputs), new_name(type), std::move(attributes)});
    return graph_.nodes.back().output;
  }
  std::string constant(base::HostTensor tensor) {
    return graph_.constants.emplace(new_name("constant"), std::move(tensor)).first->first;
  }
  std::string scalar(float value) { return constant({.values = {value}}); }
  // A size of 0 keeps the input's, and -1 takes what is left.
  std::string reshape(const std::string& x, std::vector<int64_t> sizes) {
    return node("Reshape", {x, graph_.integer_constants.emplace(new_name("shape"), std::move(sizes)).first->first});
  }

 private:
  // A parameter's name has a dot, so these never collide with one.
  std::string new_name(const std::string& kind) { return kind + "_" + std::to_string(names_++); }

  OnnxGraph& graph_;
  const std::vector<ir::Parameter>& parameters_;
  int names_ = 0;
};

}  // namespace convoy::layers
