// Normalises each channel over the micro-batch, or over the whole batch when synchronised. A frozen or inferring one
// uses its running statistics, and an inferring one that follows a convolution is folded into it.

#include <fmt/core.h>

#include "core/layers/types/norm.hpp"

namespace convoy::layers {
namespace {

class BatchNorm : public Norm {
 public:
  explicit BatchNorm(const Setting& setting)
      : Norm(setting),
        frozen_(setting.inventory.is_frozen(path)),
        foldable_(setting.previous != nullptr && setting.previous->is_convolution()) {
    const double momentum = setting.real("momentum");
    if (momentum < 0 || momentum > 1) setting.fail(fmt::format("momentum must be from 0 to 1, not {}", momentum));
    const auto statistic = [&](const char* name, double start) {
      return setting.declare({name, {channels}, ir::ParameterRole::running_statistic, 1, frozen_, momentum},
                             {.centre = start});
    };
    mean_ = statistic("running_mean", 0);
    variance_ = statistic("running_var", 1);
  }

  ValueId forward(GraphBuilder& builder, ValueId x) override {
    if (!builder.training() && foldable_) {
      fold(builder);
      return x;
    }
    x_ = x;
    find_moments(builder);
    const ValueId y = builder.activation(input.stored);
    ir::Normalize normalize{builder.extent(input.stored), eps, x, moments_, builder.master(scale),
                            builder.master(shift),        y};
    if (builder.training()) {
      normalize.mean_update = builder.gradient(mean_);
      normalize.variance_update = builder.gradient(variance_);
    }
    emit(builder, normalize);
    return y;
  }

  ValueId backward(GraphBuilder& builder, ValueId dy) override {
    const ir::Extent extent = builder.extent(input.stored);
    const ValueId sums = frozen_ ? no_value : builder.reals(2 * int64_t{channels});
    if (!frozen_) {
      emit(builder,
           ir::NormalizeSums{extent, eps, dy, x_, moments_, sums, builder.gradient(scale), builder.gradient(shift)});
    }
    if (!input.differentiable) return no_value;
    if (!frozen_ && builder.options().sync_batch_norm) emit(builder, ir::Exchange{ir::Exchange::Merge::sum, sums});
    const ValueId dx = builder.activation(input.stored);
    emit(builder, ir::NormalizeGradient{extent, eps, dy, x_, moments_, builder.master(scale), sums, dx});
    return dx;
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    return onnx.node(
        "BatchNormalization",
        {x, onnx.parameter(scale), onnx.parameter(shift), onnx.parameter(mean_), onnx.parameter(variance_)},
        {{"epsilon", static_cast<float>(eps)}});
  }

 private:
  void find_moments(GraphBuilder& builder) {
    moments_ = builder.reals(3 * int64_t{channels}, builder.training() ? ir::Storage::temporary : ir::Storage::kept);
    if (builder.training() && !frozen_) {
      emit(builder, ir::Moments{builder.extent(input.stored), x_, moments_});
      if (builder.options().sync_batch_norm) emit(builder, ir::Exchange{ir::Exchange::Merge::moments, moments_});
      return;
    }
    const ir::LoadMoments load{channels, builder.master(mean_), builder.master(variance_), moments_};
    builder.training() ? emit(builder, load) : prepare(builder, load);
  }

  void fold(GraphBuilder& builder) const {
    ir::Graph& graph = builder.graph();
    auto& conv = std::get<ir::Convolve>(graph.ops.back().what);
    const ValueId weight = graph.add({graph.storage_type, conv.shape.weight_count(), ir::Storage::kept});
    const ValueId bias = builder.reals(channels, ir::Storage::kept);
    prepare(builder, ir::FoldNormalization{channels, conv.shape.filter_size(), eps,
                                           builder.master(graph.values[conv.weight].parameter), conv.bias,
                                           builder.master(mean_), builder.master(variance_), builder.master(scale),
                                           builder.master(shift), weight, bias});
    conv.weight = weight;
    conv.bias = bias;
  }

  bool frozen_, foldable_;
  int mean_ = no_parameter, variance_ = no_parameter;
  ValueId x_ = no_value, moments_ = no_value;
};

}  // namespace

LayerType batch_norm_type() {
  return {
      {"batch_norm",
       "normalises each channel over the micro-batch",
       {Norm::eps_option(), {"momentum", OptionType::real, "how far running statistics move in a step", false, 0.1}}},
      Takes::ordered,
      make_layer<BatchNorm>};
}

}  // namespace convoy::layers
