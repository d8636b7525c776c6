#pragma once

// The layers of a config's model section, under Keras's names. Options are checked when the model is built.
// They are functions, since a class would take Residual({Residual(...)}) for a copy of the inner one.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace convoy {

class Symbol;

// A layer's description. It holds no weights, so it can be added any number of times.
class Layer {
 public:
  using Option = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>>;

  // Any layer by its name in configs, or by the name that it was registered under.
  explicit Layer(const std::string& type, const std::map<std::string, Option>& options = {});
  // Moving copies, so that no layer is ever empty.
  Layer(const Layer&) = default;
  Layer& operator=(const Layer&) = default;

  // A copy whose tensors are called "<name>.weight" and so on, in place of its position.
  [[nodiscard]] Layer named(const std::string& name) const;
  // A copy that reads these earlier layers, by name, in place of the previous one. "input" is the model's input.
  [[nodiscard]] Layer from(const std::vector<std::string>& names) const;

  // Applies the layer in a graph: see convoy/functional.hpp.
  Symbol operator()(const Symbol& input) const;
  Symbol operator()(std::initializer_list<Symbol> inputs) const;

 private:
  friend struct Internals;
  struct Description;
  std::shared_ptr<const Description> description_;
};

struct Size2D {
  Size2D(int both) : height(both), width(both) {}
  Size2D(int rows, int columns) : height(rows), width(columns) {}
  int height, width;
};

// A size, "same" or "valid".
struct Padding {
  Padding(int both) : value(Size2D(both)) {}
  Padding(int rows, int columns) : value(Size2D(rows, columns)) {}
  Padding(const char* word) : value(std::string(word)) {}
  Padding(const std::string& word) : value(word) {}
  std::variant<Size2D, std::string> value;
};

// With a string first, Conv2D(32, 3, {2, 2}) does not compile, rather than take a stride for a stride and a padding.
struct Conv2DOptions {
  std::string activation{};
  Size2D stride = 1;
  Padding padding = 0;
  Size2D dilation = 1;
  int groups = 1;
  bool bias = true;
  std::string init = "he_normal";
  std::string algorithm = "auto";
};

Layer Conv2D(int filters, Size2D kernel, const Conv2DOptions& options = {});
// A template, here and for Dense, since g++ 12 would also try to make a string of braced options.
template <std::convertible_to<std::string> Text>
Layer Conv2D(int filters, Size2D kernel, const Text& activation, Size2D stride = 1, const Padding& padding = 0) {
  return Conv2D(filters, kernel, Conv2DOptions{.activation = activation, .stride = stride, .padding = padding});
}

struct Conv2DTransposeOptions {
  std::string activation{};
  Size2D stride = 1;
  Size2D padding = 0;
  Size2D output_padding = 0;
  bool bias = true;
  std::string init = "he_normal";
};

Layer Conv2DTranspose(int filters, Size2D kernel, const Conv2DTransposeOptions& options = {});
Layer UpSampling2D(Size2D scale, const std::string& mode = "nearest");  // or "bilinear"

struct DenseOptions {
  std::string activation{};
  bool bias = true;
  std::string init = "he_normal";
};

Layer Dense(int units, const DenseOptions& options = {});
template <std::convertible_to<std::string> Text>
Layer Dense(int units, const Text& activation) {
  return Dense(units, DenseOptions{.activation = activation});
}

// The stride is the size by default.
Layer MaxPool2D(Size2D size);
Layer MaxPool2D(Size2D size, Size2D stride, Size2D padding = 0);
Layer AvgPool2D(Size2D size);
Layer AvgPool2D(Size2D size, Size2D stride, Size2D padding = 0);

Layer GlobalAvgPool2D();
Layer Flatten();
Layer BatchNorm(double eps = 1e-5, double momentum = 0.1, bool scale = true);
Layer GroupNorm(int groups, double eps = 1e-5);
Layer LayerNorm(double eps = 1e-5);
Layer SelfAttention(int heads);
Layer PositionEmbedding();
Layer ChannelScale(double init = 1);
// "relu", "relu6", "leaky_relu", "sigmoid", "tanh", "silu", "gelu", "hard_sigmoid", "hard_swish" or "softmax".
Layer Activation(const std::string& function);
Layer Dropout(double rate);
Layer DropPath(double rate);

// An empty list is the identity.
Layer Residual(const std::vector<Layer>& body, const std::vector<Layer>& shortcut = {});
Layer Concat(const std::vector<std::vector<Layer>>& branches);

}  // namespace convoy
