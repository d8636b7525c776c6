#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/layers/model.hpp"
#include "core/layers/option_table.hpp"

namespace convoy::layers {

// The most elements in one sample's activations or in one parameter: kernels count them in an int.
inline constexpr int64_t most_elements = 0x7fffffff;

// All that a layer is given when it joins a model. Whatever is wrong throws a base::InputError that names the layer.
struct LayerContext {
  const config::LayerSpec& spec;
  Model& model;
  std::string path;
  int depth = 0;
  size_t row = 0;
  TensorInfo input;
  std::vector<TensorInfo> inputs;  // those that `from` names, if it is given
  const LayerRules* rules = nullptr;

  [[noreturn]] void fail(const std::string& problem) const;
  // Every option and list is known, of the right type, and there if it is required.
  void check_options() const;

  // These fall back on the rules' defaults.
  bool has(const std::string& option) const;
  const config::OptionValue& value(const std::string& option) const;
  bool boolean(const std::string& option) const;
  int count(const std::string& option) const;
  std::array<int, 2> size(const std::string& option, int least = 1) const;
  double real(const std::string& option) const;
  double positive_real(const std::string& option) const;
  const std::string& choice(const std::string& option) const;

  // Fails if it is too large.
  base::ImageShape output_shape(int64_t channels, int64_t height, int64_t width) const;
  // `parameter.name` is its last part, as "weight", or empty for the layer's own name. Returns its index.
  int declare(ir::Parameter parameter, const Initializer& initializer) const;
  void count_flops(double flops) const;

  // Each returns the tensor that it made.
  TensorInfo add(Node node) const;
  TensorInfo add_list(const std::string& name) const;  // a nested list, on `input`; the identity if there is none
};

// What a layer can read.
enum class Takes {
  images,
  ordered,   // images, or features in their order
  anything,  // also a flattened image as it lies
};

struct LayerType {
  LayerRules rules;
  Takes takes = Takes::ordered;
  // Checks the options, declares the parameters and adds the nodes. Returns the layer's output.
  std::function<TensorInfo(const LayerContext&)> add;
  bool joins = false;  // whether `from` may name several tensors
};

using LayerTypes = std::vector<LayerType>;

}  // namespace convoy::layers
