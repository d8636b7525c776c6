#pragma once

#include "core/layers/layer.hpp"

namespace convoy::layers {

// What conv and dense share: a weight, an optional bias, and the three passes of a convolution.
class Product : public Layer {
 public:
  // `own` options, then `bias`, `activation` and `init`.
  static std::vector<OptionRule> options_with(std::vector<OptionRule> own);

  ValueId forward(GraphBuilder& builder, ValueId x) override;
  ValueId backward(GraphBuilder& builder, ValueId dy) override;
  bool is_convolution() const override { return true; }

 protected:
  using Layer::Layer;

  // Call once `output` is set. The extents of `shape` are filled in for each graph.
  void declare(const Setting& setting, const ir::ConvShape& shape, const std::vector<int64_t>& weight_shape,
               int64_t taps);
  std::vector<std::string> onnx_inputs(const OnnxBuilder& onnx, const std::string& x) const;

 private:
  ir::ConvShape shape_;
  int weight_ = no_parameter, bias_ = no_parameter;
  ValueId x_ = no_value;
};

}  // namespace convoy::layers
