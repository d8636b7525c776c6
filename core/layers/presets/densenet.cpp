#include <fmt/core.h>

#include "core/layers/presets/families.hpp"

namespace convoy::layers::presets {

Specs densenet121(int classes) {
  constexpr int64_t growth = 32;
  constexpr int depths[] = {6, 12, 24, 16};
  int64_t channels = 64;
  Specs specs = normed_conv({channels, 7, 2}, "relu", "features.conv0", "features.norm0");
  specs.push_back(stem_pool("features.pool0"));
  const auto preactivated = [](const Filters& filters, const std::string& name, const char* number) {
    return Specs{{"batch_norm", name + ".norm" + number}, {"relu"}, conv(filters, name + ".conv" + number, false)};
  };
  for (int block = 1; block <= 4; ++block) {
    for (int index = 1; index <= depths[block - 1]; ++index, channels += growth) {
      const std::string name = fmt::format("features.denseblock{}.denselayer{}", block, index);
      Specs grown = preactivated({4 * growth, 1}, name, "1");
      extend(grown, preactivated({growth}, name, "2"));
      specs.push_back({.type = "concat", .name = name, .lists = {{"branches.0", {}}, {"branches.1", grown}}});
    }
    if (block == 4) break;
    const std::string name = fmt::format("features.transition{}", block);
    channels /= 2;
    extend(specs, preactivated({channels, 1}, name, ""));
    specs.push_back({"avg_pool", name + ".pool", {{"size", int64_t{2}}}});
  }
  extend(specs, {{"batch_norm", "features.norm5"}, {"relu"}, {"global_avg_pool"}, dense(classes, "classifier")});
  return specs;
}

}  // namespace convoy::layers::presets
