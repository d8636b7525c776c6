#include <fmt/core.h>

#include "core/layers/presets/families.hpp"

namespace convoy::layers::presets {
namespace {

Specs relu6_unit(const Filters& filters, const std::string& name) {
  Specs specs = normed_conv(filters, "", name + ".0", name + ".1");
  specs.push_back({"relu6", name + ".2"});
  return specs;
}

Specs inverted_block(const std::string& name, int64_t channels, int64_t expansion, int64_t width, int64_t stride) {
  int parts = 0;
  const auto next_name = [&] { return fmt::format("{}.conv.{}", name, parts++); };
  const int64_t hidden = channels * expansion;
  Specs body = expansion > 1 ? relu6_unit({hidden, 1}, next_name()) : Specs{};
  extend(body, relu6_unit({hidden, 3, stride, hidden}, next_name()));
  const std::string projection = next_name();
  extend(body, normed_conv({width, 1}, "", projection, next_name()));
  if (stride > 1 || channels != width) return body;
  return {residual(body, name)};
}

}  // namespace

Specs mobilenet_v2(int classes) {
  struct Stage {
    int64_t expansion, width, blocks, stride;
  };
  constexpr Stage stages[] = {{1, 16, 1, 1}, {6, 24, 2, 2},  {6, 32, 3, 2}, {6, 64, 4, 2},
                              {6, 96, 3, 1}, {6, 160, 3, 2}, {6, 320, 1, 1}};
  int features = 0;
  const auto next_name = [&] { return fmt::format("features.{}", features++); };
  int64_t channels = 32;
  Specs specs = relu6_unit({channels, 3, 2}, next_name());
  for (const Stage& stage : stages) {
    for (int index = 0; index < stage.blocks; ++index) {
      extend(specs, inverted_block(next_name(), channels, stage.expansion, stage.width, index == 0 ? stage.stride : 1));
      channels = stage.width;
    }
  }
  extend(specs, relu6_unit({1280, 1}, next_name()));
  extend(specs, {{"global_avg_pool", "avgpool"}, dropping(0.2, "classifier.0"), dense(classes, "classifier.1")});
  return specs;
}

}  // namespace convoy::layers::presets
