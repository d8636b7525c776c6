#include "core/layers/parts/learned.hpp"

namespace convoy::layers {

decltype(Node::lower) spreading(int parameter, const ir::View& view, base::ImageShape output) {
  return [=](ir::Builder& builder, const Values&) {
    const base::ImageShape whole{static_cast<int>(builder.graph.parameters[parameter].count())};
    const ir::ViewShape shape{builder.extent(whole), builder.extent(output), view, true};
    return builder.apply(ir::Gather{shape, builder.master(parameter)});
  };
}

TensorInfo spread(const LayerContext& layer, int parameter, const TensorInfo& like, Spread how) {
  const base::ImageShape shape = like.stored;
  const int64_t height = shape.height, width = shape.width, channels = shape.channels;
  ir::View view{.axes = {{height * width, how == Spread::by_channel ? 0 : channels}, {channels, 1}}};
  if (how == Spread::channels_first) view.axes = {{height * width, 1}, {channels, height * width}};
  return layer.add({{}, like, spreading(parameter, view, shape), [=](OnnxBuilder& onnx, const Names&) {
                      const std::string& name = onnx.parameter(parameter);
                      if (how == Spread::channels_last) {
                        return onnx.transpose(onnx.reshape(name, {height, width, channels}), {2, 0, 1});
                      }
                      if (like.flat) return onnx.reshape(name, {channels});
                      return how == Spread::by_channel ? onnx.reshape(name, {channels, 1, 1}) : name;
                    }});
}

}  // namespace convoy::layers
