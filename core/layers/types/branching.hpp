#pragma once

#include "core/layers/sequence.hpp"

namespace convoy::layers {

// What residual and concat share: several layer lists that all read the layer's input.
class Branching : public Layer {
 protected:
  explicit Branching(const Setting& setting) : Layer(setting) { output.flat = false; }

  void add_branch(const Setting& setting, const std::string& name) {
    const Sequence& branch = branches.emplace_back(setting, name);
    output.flat |= branch.output.flat;
    output.differentiable |= branch.output.differentiable;
  }

  // `sum` may be no_value, and so may `part`.
  ValueId add_to(GraphBuilder& builder, base::ImageShape shape, ValueId sum, ValueId part) const {
    if (sum == no_value || part == no_value) return sum == no_value ? part : sum;
    const ValueId y = builder.activation(shape);
    emit(builder, ir::Add{builder.extent(shape), sum, part, y});
    return y;
  }

  std::vector<std::string> onnx_branches(OnnxBuilder& onnx, const std::string& x) const {
    std::vector<std::string> results;
    for (const Sequence& branch : branches) {
      const std::string y = branch.to_onnx(onnx, x);
      results.push_back(output.flat && !branch.output.flat ? onnx.node("Flatten", {y}) : y);
    }
    return results;
  }

  std::vector<Sequence> branches;
};

}  // namespace convoy::layers
