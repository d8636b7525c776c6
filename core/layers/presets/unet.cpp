#include <fmt/core.h>

#include "core/layers/presets/families.hpp"

namespace convoy::layers::presets {
namespace {

Specs double_conv(int64_t width, const std::string& name) {
  Specs specs = normed_conv({width}, "relu", name + ".0", name + ".1");
  extend(specs, normed_conv({width}, "relu", name + ".3", name + ".4"));
  specs.back().name = name + ".5";
  return specs;
}

}  // namespace

Specs unet(int classes) {
  constexpr int halvings = 4;
  Specs specs;
  for (int level = 0; level <= halvings; ++level) {
    if (level > 0) specs.push_back(halving_pool());
    extend(specs, double_conv(64 << level, fmt::format("down.{}", level)));
  }
  for (int step = 0; step < halvings; ++step) {
    const int level = halvings - 1 - step;
    const int64_t width = 64 << level;
    const std::string up = fmt::format("up.{}", step);
    specs.push_back({"conv_transpose", up, {{"filters", width}, {"kernel", int64_t{2}}, {"stride", int64_t{2}}}});
    specs.push_back({.type = "concat", .from = {fmt::format("down.{}.5", level), up}});
    extend(specs, double_conv(width, fmt::format("merge.{}", step)));
  }
  specs.push_back(conv({classes, 1}, "head", true));
  return specs;
}

}  // namespace convoy::layers::presets
