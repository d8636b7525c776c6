#pragma once

// Graphs, as in Keras's functional API. convoy.hpp leaves this header out, since programs often have a Model of their
// own.
//
//   const Symbol image = Input({3, 32, 32});
//   const Symbol stem = Conv2D(8, 1, "relu")(image);
//   const Symbol sum = Add()({stem, Conv2D(8, 1)(stem)});
//   Sequential model = Model(image, Dense(10)(GlobalAvgPool2D()(sum)));

#include <memory>

#include "convoy/layers.hpp"
#include "convoy/sequential.hpp"

namespace convoy {

// A tensor of a graph: its input, or the result of applying a layer. Each application has weights of its own.
class Symbol {
 public:
  // Moving copies, so that no symbol is ever empty.
  Symbol(const Symbol&) = default;
  Symbol& operator=(const Symbol&) = default;

 private:
  friend class Layer;
  friend Symbol Input(const Shape& image_shape);
  friend Sequential Model(const Symbol& input, const Symbol& output, const ModelOptions& options);

  struct Node;
  explicit Symbol(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  std::shared_ptr<const Node> node_;
};

Symbol Input(const Shape& image_shape);

// These take two or more symbols.
Layer Add();
Layer Multiply();
Layer Concatenate();

// The built model of the layers that lead from `input` to `output`, numbered in the order of their application.
Sequential Model(const Symbol& input, const Symbol& output, const ModelOptions& options = {});

}  // namespace convoy
