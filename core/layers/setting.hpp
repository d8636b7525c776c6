#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "core/layers/option_table.hpp"
#include "core/layers/signal.hpp"
#include "core/layers/summary.hpp"

namespace convoy::layers {

class Layer;

// The most elements in one sample's activations or in one parameter: kernels count them in an int.
inline constexpr int64_t most_elements = 0x7fffffff;

// How a parameter starts: at `centre`, with noise about it.
struct Start {
  enum class Noise { none, normal, uniform } noise = Noise::none;
  double centre = 0;
  double deviation = 0;
};

// What a network's layers declare while they are made.
struct Inventory {
  std::vector<std::string> freeze;
  std::vector<ir::Parameter> parameters;
  std::vector<Start> starts;  // by parameter
  std::set<std::string> parameter_names;
  std::vector<LayerSummary> rows;

  bool is_frozen(const std::string& name) const;
};

// Whether an entry of model.freeze covers this layer or tensor.
bool pattern_covers(const std::string& pattern, const std::string& name);

// All that a layer's constructor is given. Whatever is wrong throws a base::InputError that names the layer.
struct Setting {
  const config::LayerSpec& spec;
  Inventory& inventory;
  std::string path;
  int depth = 0;
  Signal input;
  const Layer* previous = nullptr;  // in the same list, so that nothing else reads its output
  const LayerRules* rules = nullptr;
  size_t row = 0;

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
  // `parameter.name` is its last part, as "weight". Returns its index in the graph.
  int declare(ir::Parameter parameter, const Start& start) const;
  void count_flops(double flops) const;
};

}  // namespace convoy::layers
