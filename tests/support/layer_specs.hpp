#pragma once

// Short ways to write layer lists in tests.

#include "core/layers/network.hpp"

namespace convoy::testing::specs {

using config::LayerSpec;
using Specs = std::vector<LayerSpec>;
using Options = std::map<std::string, config::OptionValue>;

inline LayerSpec layer(const std::string& type, Options options = {}) { return {type, "", std::move(options)}; }

inline LayerSpec conv(int filters, int kernel, Options more = {}) {
  more.insert({{"filters", filters}, {"kernel", kernel}});
  return layer("conv", more);
}

inline LayerSpec dense(int units, Options more = {}) {
  more["units"] = units;
  return layer("dense", more);
}

inline LayerSpec residual(Specs body, Specs shortcut = {}) {
  return {.type = "residual", .lists = {{"body", std::move(body)}, {"shortcut", std::move(shortcut)}}};
}

inline LayerSpec concat(Specs first, Specs second) {
  return {.type = "concat", .lists = {{"branches.0", std::move(first)}, {"branches.1", std::move(second)}}};
}

inline LayerSpec named(const std::string& name, LayerSpec spec) {
  spec.name = name;
  return spec;
}

inline LayerSpec from(std::vector<std::string> names, LayerSpec spec) {
  spec.from = std::move(names);
  return spec;
}

inline layers::Network network(Specs specs, base::ImageShape input = {3, 6, 5}, std::vector<std::string> freeze = {}) {
  return layers::make_network({.layers = std::move(specs), .freeze = std::move(freeze)}, input, 0);
}

}  // namespace convoy::testing::specs
