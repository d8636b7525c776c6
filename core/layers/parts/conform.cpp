#include "core/layers/parts/conform.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/ir/ops/convert.hpp"
#include "core/ir/ops/view.hpp"

namespace convoy::layers {
namespace {

// ONNX broadcasts by itself.
TensorInfo broadcast(const LayerContext& layer, const TensorInfo& from, base::ImageShape shape) {
  if (from.stored == shape) return from;
  return layer.add({{from}, {shape, from.flat}, [=](ir::Builder& builder, const Values& x) {
                      return builder.apply(
                          ir::Gather{ir::broadcast_shape(builder.extent(from.stored), builder.extent(shape)), x[0]});
                    }});
}

}  // namespace

TensorInfo in_order(const LayerContext& layer, TensorInfo x) {
  if (!x.out_of_order()) return {x.shape(), x.flat, x.node};
  return layer.add({{x}, {x.shape(), true}, [shape = x.stored](ir::Builder& builder, const Values& values) {
                      return builder.apply(ir::Convert{ir::Convert::Order::to_nchw, builder.extent(shape), values[0]});
                    }});
}

TensorInfo as_features(const LayerContext& layer, const TensorInfo& x) {
  if (x.flat) return x;
  return layer.add({{x}, {x.stored, true}, nullptr, [](OnnxBuilder& onnx, const Names& names) {
                      return onnx.node("Flatten", names);
                    }});
}

TensorInfo as_image(const LayerContext& layer, const TensorInfo& x) {
  if (!x.flat) return x;
  return layer.add({{in_order(layer, x)}, {x.shape()}, nullptr, [](OnnxBuilder& onnx, const Names& names) {
                      return onnx.reshape(names[0], {0, -1, 1, 1});
                    }});
}

std::vector<TensorInfo> of_one_kind(const LayerContext& layer, std::vector<TensorInfo> tensors) {
  const bool flat = std::ranges::all_of(tensors, &TensorInfo::flat);
  for (TensorInfo& x : tensors) x = flat ? in_order(layer, x) : as_image(layer, x);
  return tensors;
}

std::vector<TensorInfo> broadcast_inputs(const LayerContext& layer) {
  if (layer.inputs.size() < 2) layer.fail("it needs 'from': the names of two or more earlier layers");
  std::vector<TensorInfo> tensors = of_one_kind(layer, layer.inputs);
  base::ImageShape shape{1, 1, 1};
  for (int base::ImageShape::*side :
       {&base::ImageShape::channels, &base::ImageShape::height, &base::ImageShape::width}) {
    size_t widest = 0;
    for (size_t i = 0; i < tensors.size(); ++i) {
      const int size = tensors[i].stored.*side;
      if (size == 1 || size == shape.*side) continue;
      if (shape.*side != 1) {
        layer.fail(fmt::format("'{}' gives {} but '{}' gives {}; their sizes must be equal, or 1",
                               layer.spec.from[widest], layer.inputs[widest].text(), layer.spec.from[i],
                               layer.inputs[i].text()));
      }
      shape.*side = size;
      widest = i;
    }
  }
  for (TensorInfo& x : tensors) x = broadcast(layer, x, layer.output_shape(shape.channels, shape.height, shape.width));
  return tensors;
}

}  // namespace convoy::layers
