// MobileNet V3 and EfficientNet: inverted residual blocks with squeeze-and-excitation gates.

#include <fmt/core.h>

#include "core/layers/presets/families.hpp"

namespace convoy::layers::presets {
namespace {

struct GatedBlock {
  int64_t kernel, hidden, width, stride;
  const char* activation;
  int64_t squeezed = 0;  // the width of its squeeze-and-excitation gate, if it has one
  double drop_rate = 0;
};

// What sets MobileNet V3's blocks apart from EfficientNet's.
struct GatedStyle {
  double eps, momentum;
  const char *squeeze_activation, *gate_activation;
};

constexpr GatedStyle mobile_style{1e-3, 0.01, "relu", "hard_sigmoid"}, efficient_style{1e-5, 0.1, "silu", "sigmoid"};

Specs styled_unit(const GatedStyle& style, const Filters& filters, const std::string& activation,
                  const std::string& name) {
  Specs specs = normed_conv(filters, "", name + ".0", name + ".1");
  specs[1].options = {{"eps", style.eps}, {"momentum", style.momentum}};
  if (!activation.empty()) specs.push_back({activation, name + ".2"});
  return specs;
}

Specs gated_block(const GatedStyle& style, const GatedBlock& block, int64_t channels, const std::string& name) {
  int parts = 0;
  const auto next_name = [&] { return fmt::format("{}.block.{}", name, parts++); };
  Specs body;
  if (block.hidden != channels) body = styled_unit(style, {block.hidden, 1}, block.activation, next_name());
  extend(body,
         styled_unit(style, {block.hidden, block.kernel, block.stride, block.hidden}, block.activation, next_name()));
  if (block.squeezed > 0) {
    const std::string gated = body.back().name, gate = next_name();
    extend(body, {{"adaptive_avg_pool", gate + ".avgpool", {{"size", int64_t{1}}}},
                  conv({block.squeezed, 1}, gate + ".fc1", true),
                  {style.squeeze_activation},
                  conv({block.hidden, 1}, gate + ".fc2", true),
                  {style.gate_activation, gate + ".scale"},
                  {.type = "multiply", .from = {gated, gate + ".scale"}}});
  }
  extend(body, styled_unit(style, {block.width, 1}, "", next_name()));
  if (block.stride > 1 || channels != block.width) return body;
  if (block.drop_rate > 0) body.push_back({"drop_path", "", {{"rate", block.drop_rate}}});
  return {residual(body, name)};
}

Specs mobilenet_v3(const std::vector<GatedBlock>& blocks, int64_t head_width, int classes) {
  int features = 0;
  const auto next_name = [&] { return fmt::format("features.{}", features++); };
  int64_t channels = 16;
  Specs specs = styled_unit(mobile_style, {channels, 3, 2}, "hard_swish", next_name());
  for (const GatedBlock& block : blocks) {
    extend(specs, gated_block(mobile_style, block, channels, next_name()));
    channels = block.width;
  }
  extend(specs, styled_unit(mobile_style, {6 * channels, 1}, "hard_swish", next_name()));
  extend(specs, {{"global_avg_pool", "avgpool"},
                 dense(head_width, "classifier.0"),
                 {"hard_swish", "classifier.1"},
                 dropping(0.2, "classifier.2"),
                 dense(classes, "classifier.3")});
  return specs;
}

}  // namespace

Specs mobilenet_v3_small(int classes) {
  return mobilenet_v3({{3, 16, 16, 2, "relu", 8},
                       {3, 72, 24, 2, "relu"},
                       {3, 88, 24, 1, "relu"},
                       {5, 96, 40, 2, "hard_swish", 24},
                       {5, 240, 40, 1, "hard_swish", 64},
                       {5, 240, 40, 1, "hard_swish", 64},
                       {5, 120, 48, 1, "hard_swish", 32},
                       {5, 144, 48, 1, "hard_swish", 40},
                       {5, 288, 96, 2, "hard_swish", 72},
                       {5, 576, 96, 1, "hard_swish", 144},
                       {5, 576, 96, 1, "hard_swish", 144}},
                      1024, classes);
}

Specs mobilenet_v3_large(int classes) {
  return mobilenet_v3({{3, 16, 16, 1, "relu"},
                       {3, 64, 24, 2, "relu"},
                       {3, 72, 24, 1, "relu"},
                       {5, 72, 40, 2, "relu", 24},
                       {5, 120, 40, 1, "relu", 32},
                       {5, 120, 40, 1, "relu", 32},
                       {3, 240, 80, 2, "hard_swish"},
                       {3, 200, 80, 1, "hard_swish"},
                       {3, 184, 80, 1, "hard_swish"},
                       {3, 184, 80, 1, "hard_swish"},
                       {3, 480, 112, 1, "hard_swish", 120},
                       {3, 672, 112, 1, "hard_swish", 168},
                       {5, 672, 160, 2, "hard_swish", 168},
                       {5, 960, 160, 1, "hard_swish", 240},
                       {5, 960, 160, 1, "hard_swish", 240}},
                      1280, classes);
}

Specs efficientnet_b0(int classes) {
  struct Stage {
    int64_t expansion, kernel, stride, width, blocks;
  };
  constexpr Stage stages[] = {{1, 3, 1, 16, 1},  {6, 3, 2, 24, 2},  {6, 5, 2, 40, 2}, {6, 3, 2, 80, 3},
                              {6, 5, 1, 112, 3}, {6, 5, 2, 192, 4}, {6, 3, 1, 320, 1}};
  constexpr double drop_step = 0.2 / 16;
  int64_t channels = 32;
  Specs specs = styled_unit(efficient_style, {channels, 3, 2}, "silu", "features.0");
  int number = 0, earlier_blocks = 0;
  for (const Stage& stage : stages) {
    ++number;
    for (int index = 0; index < stage.blocks; ++index) {
      const GatedBlock block{
          stage.kernel, channels * stage.expansion,  stage.width, index == 0 ? stage.stride : 1, "silu",
          channels / 4, drop_step * earlier_blocks++};
      extend(specs, gated_block(efficient_style, block, channels, fmt::format("features.{}.{}", number, index)));
      channels = stage.width;
    }
  }
  extend(specs, styled_unit(efficient_style, {1280, 1}, "silu", "features.8"));
  extend(specs, {{"global_avg_pool", "avgpool"}, dropping(0.2, "classifier.0"), dense(classes, "classifier.1")});
  return specs;
}

}  // namespace convoy::layers::presets
