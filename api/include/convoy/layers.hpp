#pragma once

// The layers of a config's model section, under Keras's names. Options are checked when the model is built.

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace convoy {

// A layer's description. It holds no weights, so it can be added any number of times.
class Layer {
 public:
  using Option = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>>;

  // Any layer by its name in configs, or by the name that it was registered under.
  explicit Layer(const std::string& type, const std::map<std::string, Option>& options = {});

  // A copy whose tensors are called "<name>.weight" and so on, in place of its position.
  [[nodiscard]] Layer named(const std::string& name) const;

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

struct Conv2DOptions {
  Size2D stride = 1;
  Padding padding = 0;
  Size2D dilation = 1;
  int groups = 1;
  bool bias = true;
  std::string activation{};
  std::string init = "he_normal";
  std::string algorithm = "auto";
};

struct Conv2D : Layer {
  Conv2D(int filters, Size2D kernel, const Conv2DOptions& options = {});
  // A template, here and in Dense, since g++ 12 would also try to make a string of braced options.
  template <std::convertible_to<std::string> Text>
  Conv2D(int filters, Size2D kernel, const Text& activation, Size2D stride = 1, const Padding& padding = 0)
      : Conv2D(filters, kernel, Conv2DOptions{.stride = stride, .padding = padding, .activation = activation}) {}
};

struct DenseOptions {
  bool bias = true;
  std::string activation{};
  std::string init = "he_normal";
};

struct Dense : Layer {
  explicit Dense(int units, const DenseOptions& options = {});
  template <std::convertible_to<std::string> Text>
  Dense(int units, const Text& activation) : Dense(units, DenseOptions{.activation = activation}) {}
};

struct PoolOptions {
  std::optional<Size2D> stride{};  // the size by default
  Size2D padding = 0;
};

struct MaxPool2D : Layer {
  explicit MaxPool2D(Size2D size, const PoolOptions& options = {});
};

struct AvgPool2D : Layer {
  explicit AvgPool2D(Size2D size, const PoolOptions& options = {});
};

struct GlobalAvgPool2D : Layer {
  GlobalAvgPool2D() : Layer("global_avg_pool") {}
};

struct Flatten : Layer {
  Flatten() : Layer("flatten") {}
};

struct BatchNorm : Layer {
  explicit BatchNorm(double eps = 1e-5, double momentum = 0.1);
};

struct GroupNorm : Layer {
  explicit GroupNorm(int groups, double eps = 1e-5);
};

// "relu", "relu6", "leaky_relu", "sigmoid", "tanh", "silu", "gelu" or "softmax".
struct Activation : Layer {
  explicit Activation(const std::string& function) : Layer(function) {}
};

struct Dropout : Layer {
  explicit Dropout(double rate);
};

// An empty list is the identity.
struct Residual : Layer {
  explicit Residual(const std::vector<Layer>& body, const std::vector<Layer>& shortcut = {});
};

struct Concat : Layer {
  explicit Concat(const std::vector<std::vector<Layer>>& branches);
};

}  // namespace convoy
