#pragma once

#include <memory>
#include <vector>

#include "core/layers/layer.hpp"

namespace convoy::layers {

// A list of layers, each of which reads the one before it. An empty list is the identity.
class Sequence : public Layer {
 public:
  Sequence(const std::vector<config::LayerSpec>& specs, const std::string& prefix, const Signal& signal,
           Inventory& inventory, int depth);
  // The list called `name` inside a layer; empty if the layer has none.
  Sequence(const Setting& parent, const std::string& name);
  Sequence(Sequence&&) = default;

  // Ends the list with a copy that puts a flattened image's features in order, if they are not.
  void put_in_order();
  // Removes the last layer if it is a softmax. Else returns null.
  std::unique_ptr<Layer> take_final_softmax();

  ValueId forward(GraphBuilder& builder, ValueId x) override;
  ValueId backward(GraphBuilder& builder, ValueId dy) override;
  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override;

 private:
  void append(Setting setting);
  void append(std::unique_ptr<Layer> layer);

  std::vector<std::unique_ptr<Layer>> layers_;
};

// A network with every option checked and every shape known.
struct Resolved {
  Inventory inventory;
  Sequence layers;
};

Resolved resolve(const Network& network);

}  // namespace convoy::layers
