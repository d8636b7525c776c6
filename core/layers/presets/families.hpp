#pragma once

// Each family of presets as layer lists, and the parts that they share.

#include <array>
#include <string>
#include <vector>

#include "core/config/layer_spec.hpp"

namespace convoy::layers::presets {

using config::LayerSpec;
using Specs = std::vector<LayerSpec>;

struct Filters {
  int64_t count = 0, kernel = 3, stride = 1, groups = 1;
};

inline void extend(Specs& specs, const Specs& more) { specs.insert(specs.end(), more.begin(), more.end()); }

// Padded to keep the size, unless its windows are patches that do not overlap.
inline LayerSpec conv(const Filters& filters, const std::string& name, bool bias) {
  return {"conv",
          name,
          {{"filters", filters.count},
           {"kernel", filters.kernel},
           {"stride", filters.stride},
           {"padding", filters.kernel == filters.stride ? 0 : filters.kernel / 2},
           {"groups", filters.groups},
           {"bias", bias}}};
}

// A convolution with no bias, its batch norm, and perhaps an activation.
inline Specs normed_conv(const Filters& filters, const std::string& activation, const std::string& conv_name = "",
                         const std::string& norm_name = "") {
  Specs specs{conv(filters, conv_name, false), {"batch_norm", norm_name}};
  if (!activation.empty()) specs.push_back({activation});
  return specs;
}

inline LayerSpec halving_pool(const std::string& name = "") { return {"max_pool", name, {{"size", int64_t{2}}}}; }
inline LayerSpec stem_pool(const std::string& name) {
  return {"max_pool", name, {{"size", int64_t{3}}, {"stride", int64_t{2}}, {"padding", int64_t{1}}}};
}
inline LayerSpec dense(int64_t units, const std::string& name = "") { return {"dense", name, {{"units", units}}}; }
inline LayerSpec dropping(double rate, const std::string& name) { return {"dropout", name, {{"rate", rate}}}; }
inline LayerSpec residual(const Specs& body, const std::string& name = "") {
  return {.type = "residual", .name = name, .lists = {{"body", body}}};
}

struct ResNet {
  std::array<int, 4> blocks;
  bool bottleneck = true;
  int64_t groups = 1, widening = 1;  // of a bottleneck's 3x3 convolution
};

Specs resnet(const ResNet& kind, int classes);
Specs resnet9(int classes);
Specs vgg16(int classes);
Specs densenet121(int classes);
Specs mobilenet_v2(int classes);
Specs mobilenet_v3_small(int classes);
Specs mobilenet_v3_large(int classes);
Specs efficientnet_b0(int classes);
Specs convnext_tiny(int classes);
Specs vit_b_16(int classes);
Specs vit_small_patch16_224(int classes);
Specs unet(int classes);

}  // namespace convoy::layers::presets
