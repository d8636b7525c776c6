// PyTorch's AdaptiveAvgPool2d: output i of n is the mean of inputs [floor(i m / n), ceil((i + 1) m / n)) of m.

#include <fmt/core.h>

#include "core/layers/layer.hpp"

namespace convoy::layers {
namespace {

// What pools one axis by multiplication: [outputs][inputs], or its transpose.
base::HostTensor pooling_matrix(int64_t inputs, int64_t outputs, bool transposed) {
  base::HostTensor matrix{transposed ? std::vector{inputs, outputs} : std::vector{outputs, inputs},
                          std::vector<float>(inputs * outputs)};
  for (int64_t out = 0; out < outputs; ++out) {
    const int64_t first = out * inputs / outputs, end = base::ceil_div((out + 1) * inputs, outputs);
    for (int64_t in = first; in < end; ++in) {
      matrix.values[transposed ? in * outputs + out : out * inputs + in] = 1 / static_cast<float>(end - first);
    }
  }
  return matrix;
}

class AdaptiveAveragePool : public Layer {
 public:
  explicit AdaptiveAveragePool(const Setting& setting) : Layer(setting) {
    const std::array<int, 2> size = setting.size("size");
    output.stored = setting.output_shape(input.stored.channels, size[0], size[1]);
  }

  ValueId forward(GraphBuilder& builder, ValueId x) override { return run(builder, "adaptive_pool", x, output.stored); }
  ValueId backward(GraphBuilder& builder, ValueId dy) override {
    return run(builder, "adaptive_pool_gradient", dy, input.stored);
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    if (input.stored == output.stored) return x;
    const std::string columns = onnx.constant(pooling_matrix(input.stored.width, output.stored.width, true));
    const std::string rows = onnx.constant(pooling_matrix(input.stored.height, output.stored.height, false));
    return onnx.node("MatMul", {rows, onnx.node("MatMul", {x, columns})});
  }

 private:
  ValueId run(GraphBuilder& builder, const char* kernel, ValueId from, base::ImageShape result) const {
    if (input.stored == output.stored) return from;
    const base::DType type = builder.graph().storage_type;
    const std::string source =
        fmt::format("#define STORAGE_BF16 {:d}\n#define STORAGE_F64 {:d}\n{}{}#include \"plain/adaptive_pool.cl\"\n",
                    type == base::DType::bf16, type == base::DType::f64, shape_defines("INPUT", input.stored),
                    shape_defines("OUTPUT", output.stored));
    const ValueId to = builder.activation(result);
    emit(builder, ir::Custom{"adaptive_avg_pool", source, kernel, builder.extent(result).count(), {from}, {to}});
    return to;
  }
};

}  // namespace

LayerType adaptive_avg_pool_type() {
  return {{"adaptive_avg_pool",
           "averages images of any size down, or up, to one size",
           {{"size", OptionType::size, "the output's size", true}}},
          Takes::images,
          make_layer<AdaptiveAveragePool>};
}

}  // namespace convoy::layers
