#include <fmt/core.h>

#include "core/layers/presets/families.hpp"

namespace convoy::layers::presets {

Specs vgg16(int classes) {
  constexpr std::pair<int64_t, int> stages[] = {{64, 2}, {128, 2}, {256, 3}, {512, 3}, {512, 3}};
  Specs specs;
  const auto next_name = [&] { return fmt::format("features.{}", specs.size()); };
  for (const auto& [width, convs] : stages) {
    for (int index = 0; index < convs; ++index) {
      specs.push_back({"conv", next_name(), {{"filters", width}, {"kernel", int64_t{3}}, {"padding", int64_t{1}}}});
      specs.push_back({"relu", next_name()});
    }
    specs.push_back(halving_pool(next_name()));
  }
  extend(specs, {{"adaptive_avg_pool", "avgpool", {{"size", int64_t{7}}}},
                 {"flatten", "flatten"},
                 dense(4096, "classifier.0"),
                 {"relu", "classifier.1"},
                 dropping(0.5, "classifier.2"),
                 dense(4096, "classifier.3"),
                 {"relu", "classifier.4"},
                 dropping(0.5, "classifier.5"),
                 dense(classes, "classifier.6")});
  return specs;
}

}  // namespace convoy::layers::presets
