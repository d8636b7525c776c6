// Two-dimensional convolution. The weight is [filters][channels / groups][height][width] in files.

#include <fmt/core.h>

#include <algorithm>

#include "core/layers/types/product.hpp"
#include "core/layers/types/window.hpp"

namespace convoy::layers {
namespace {

// In the order of config::ConvAlgorithm.
std::vector<std::string> algorithm_names() { return {"auto", "direct", "im2col", "implicit_gemm", "winograd"}; }

config::ConvAlgorithm algorithm_named(const std::string& name) {
  const std::vector<std::string> names = algorithm_names();
  return static_cast<config::ConvAlgorithm>(std::ranges::find(names, name) - names.begin());
}

class Conv : public Product {
 public:
  explicit Conv(const Setting& setting)
      : Product(setting),
        sliding_{setting.size("kernel"), setting.size("stride"), setting.size("dilation")},
        groups_(setting.count("groups")) {
    const int filters = setting.count("filters"), channels = input.stored.channels;
    if (channels % groups_ != 0 || filters % groups_ != 0) {
      setting.fail(fmt::format("groups ({}) must divide both its {} input channels and its {} filters", groups_,
                               channels, filters));
    }
    sliding_.read_padding(setting);
    output.stored = sliding_.output_shape(setting, filters);
    const ir::Window window = sliding_.window();
    declare(setting, {.window = window, .groups = groups_, .algorithm = algorithm_named(setting.choice("algorithm"))},
            {filters, channels / groups_, window.height, window.width}, window.taps());
  }

  std::string to_onnx(OnnxBuilder& onnx, const std::string& x) const override {
    formats::OnnxGraph::Attributes attributes = sliding_.onnx_attributes();
    attributes["dilations"] = std::vector<int64_t>{sliding_.dilation[0], sliding_.dilation[1]};
    attributes["group"] = int64_t{groups_};
    return onnx.node("Conv", onnx_inputs(onnx, x), attributes);
  }

 private:
  Sliding sliding_;
  int groups_;
};

}  // namespace

LayerType conv_type() {
  std::vector<OptionRule> options = Product::options_with({
      {"filters", OptionType::integer, "the number of output channels", true},
      {"kernel", OptionType::size, "the window's size", true},
      {"stride", OptionType::size, "the step between windows", false, int64_t{1}},
      {"padding", OptionType::padding, "zeros around the input", false, int64_t{0}, {"same", "valid"}},
      {"dilation", OptionType::size, "the step between a window's taps", false, int64_t{1}},
      {"groups", OptionType::integer, "independent groups of channels", false, int64_t{1}},
  });
  options.push_back({"algorithm", OptionType::choice, "overrides train.conv_algorithm", false, std::string("auto"),
                     algorithm_names()});
  return {{"conv", "two-dimensional convolution", options}, Takes::images, make_layer<Conv>};
}

}  // namespace convoy::layers
