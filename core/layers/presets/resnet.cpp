#include <fmt/core.h>

#include "core/layers/presets/families.hpp"

namespace convoy::layers::presets {
namespace {

// The shortcut is a projection wherever the body changes the shape.
LayerSpec resnet_block(const std::string& name, const std::vector<Filters>& convs, int64_t channels, int64_t stride) {
  LayerSpec block{.type = "residual", .name = name, .lists = {{"body", {}}}};
  for (size_t i = 1; i <= convs.size(); ++i) {
    extend(block.lists[0].second, normed_conv(convs[i - 1], i < convs.size() ? "relu" : "",
                                              fmt::format("{}.conv{}", name, i), fmt::format("{}.bn{}", name, i)));
  }
  if (stride > 1 || channels != convs.back().count) {
    block.lists.emplace_back(
        "shortcut", normed_conv({convs.back().count, 1, stride}, "", name + ".downsample.0", name + ".downsample.1"));
  }
  return block;
}

}  // namespace

Specs resnet9(int classes) {
  Specs specs = normed_conv({64}, "relu");
  for (const int64_t width : {128, 256, 512}) {
    const Specs block = normed_conv({width}, "relu");
    extend(specs, block);
    specs.push_back(halving_pool());
    if (width == 256) continue;
    Specs body = block;
    extend(body, block);
    specs.push_back(residual(body));
  }
  extend(specs, {{"global_avg_pool"}, {"flatten"}, dense(classes)});
  return specs;
}

Specs resnet(const ResNet& kind, int classes) {
  Specs specs = normed_conv({64, 7, 2}, "", "conv1", "bn1");
  specs.push_back({"relu", "relu"});
  specs.push_back(stem_pool("maxpool"));
  int64_t channels = 64;
  for (int stage = 0; stage < 4; ++stage) {
    const int64_t width = 64 << stage;
    for (int index = 0; index < kind.blocks[stage]; ++index) {
      const int64_t stride = stage > 0 && index == 0 ? 2 : 1;
      const int64_t inner = width * kind.widening;
      const auto convs = kind.bottleneck
                             ? std::vector<Filters>{{inner, 1}, {inner, 3, stride, kind.groups}, {4 * width, 1}}
                             : std::vector<Filters>{{width, 3, stride}, {width, 3}};
      const std::string name = fmt::format("layer{}.{}", stage + 1, index);
      extend(specs, {resnet_block(name, convs, channels, stride), {"relu", name + ".relu"}});
      channels = convs.back().count;
    }
  }
  extend(specs, {{"global_avg_pool", "avgpool"}, dense(classes, "fc")});
  return specs;
}

}  // namespace convoy::layers::presets
