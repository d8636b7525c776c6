#pragma once

// One ONNX node as its rule sees it. A rule is a few lines over the primitives of primitives.hpp.

#include "core/base/error.hpp"
#include "core/layers/imported/tensors.hpp"

namespace convoy::layers::imported {

// What is known of the graph so far, by the name of a value.
struct Scope {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, const OnnxGraph::Node*> makers;
  int64_t batch = 1;  // the file's
};

struct Call {
  Lowering& to;
  const Scope& scope;
  const OnnxGraph::Node& node;
  // Of the result: that of the first input which has one, unless the rule moves it.
  BatchPlace batch;
  std::vector<Tensor> later_results;

  bool has(size_t index) const { return index < node.inputs.size() && !node.inputs[index].empty(); }
  const Tensor& operator[](size_t index) const;
  // The input, less the copies for other samples that a constant holds in a file with a fixed batch.
  Tensor operand(size_t index) const;
  // Older opsets give as an attribute what newer ones give as an input.
  Shape integers(size_t index, const std::string& attribute_name = "") const;
  double number(size_t index, double otherwise) const;

  template <typename Value>
  Value attribute(const std::string& name, Value otherwise) const {
    const auto found = node.attributes.find(name);
    if (found == node.attributes.end()) return otherwise;
    base::require(std::holds_alternative<Value>(found->second), "its attribute '" + name + "' has the wrong type");
    return std::get<Value>(found->second);
  }
  int64_t integer(const std::string& name, int64_t otherwise = 0) const { return attribute(name, otherwise); }
  double real(const std::string& name, float otherwise) const { return attribute(name, otherwise); }
  std::string text(const std::string& name, std::string otherwise) const {
    return attribute(name, std::move(otherwise));
  }

  // An axis of `x` to work along, which the batch's cannot be.
  size_t axis(const Tensor& x, int64_t given) const;
  Shape axes(const Tensor& x, const Shape& given) const;  // sorted

  // These two speak of shapes as the file does, with its whole batch.
  Shape file_shape(const Tensor& x) const;
  Tensor reshape_as_file(const Tensor& x, Shape shape);

  // The node that makes a value, if it is of this type, looking past those that change nothing.
  const OnnxGraph::Node* maker(const std::string& name, std::string_view type) const;
  const Tensor& tensor(const std::string& name) const { return scope.tensors.at(name); }
  Call earlier(const OnnxGraph::Node& other) const { return {to, scope, other}; }
};

// Counts from the end if it is negative.
size_t checked_axis(int64_t axis, size_t rank);

using Rule = std::function<Tensor(Call&)>;
using Rules = std::map<std::string, Rule>;

void list_constant_rules(Rules& rules);
void list_shape_rules(Rules& rules);
void list_indexing_rules(Rules& rules);
void list_arithmetic_rules(Rules& rules);
void list_condition_rules(Rules& rules);
void list_product_rules(Rules& rules);
void list_einsum_rule(Rules& rules);
void list_norm_rules(Rules& rules);
void list_window_rules(Rules& rules);
void list_resize_rules(Rules& rules);

// The result of a node that ends a spelt-out GELU, SiLU, hard swish, layer norm or attention, as one op.
std::optional<Tensor> recognise(const Call& call);

}  // namespace convoy::layers::imported
