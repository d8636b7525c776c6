#include "core/layers/presets.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/layers/option_table.hpp"
#include "core/layers/presets/families.hpp"

namespace convoy::layers {
namespace {

using namespace presets;

template <ResNet kind>
Specs resnet_of(int classes) {
  return resnet(kind, classes);
}

constexpr std::pair<const char*, Specs (*)(int)> preset_table[] = {
    {"resnet9", resnet9},
    {"resnet18", resnet_of<ResNet{{2, 2, 2, 2}, false}>},
    {"resnet34", resnet_of<ResNet{{3, 4, 6, 3}, false}>},
    {"resnet50", resnet_of<ResNet{{3, 4, 6, 3}}>},
    {"resnet101", resnet_of<ResNet{{3, 4, 23, 3}}>},
    {"resnet152", resnet_of<ResNet{{3, 8, 36, 3}}>},
    {"resnext50_32x4d", resnet_of<ResNet{{3, 4, 6, 3}, true, 32, 2}>},
    {"densenet121", densenet121},
    {"mobilenet_v2", mobilenet_v2},
    {"mobilenet_v3_small", mobilenet_v3_small},
    {"mobilenet_v3_large", mobilenet_v3_large},
    {"efficientnet_b0", efficientnet_b0},
    {"vgg16", vgg16},
    {"convnext_tiny", convnext_tiny},
    {"vit_b_16", vit_b_16},
    {"vit_small_patch16_224", vit_small_patch16_224},
    {"unet", unet},
};

// A network that has no dropout gets one before its last layer.
void set_dropout(Specs& specs, double rate) {
  if (std::ranges::count(specs, "dropout", &LayerSpec::type) == 0) {
    if (specs.back().name.empty()) specs.back().name = std::to_string(specs.size() - 1);
    specs.insert(specs.end() - 1, dropping(rate, "dropout"));
  }
  for (LayerSpec& spec : specs) {
    if (spec.type == "dropout") spec.options["rate"] = rate;
  }
}

// The rate rises evenly from 0 in the first residual block to `rate` in the last.
void set_drop_path(Specs& specs, double rate) {
  const auto blocks = static_cast<double>(std::ranges::count(specs, "residual", &LayerSpec::type));
  base::require(blocks > 0 || rate == 0, "model.drop_path: this preset has no residual blocks; leave it out");
  double earlier = 0;
  for (LayerSpec& spec : specs) {
    if (spec.type != "residual") continue;
    Specs& body = spec.lists.front().second;
    if (body.back().type != "drop_path") body.push_back({"drop_path"});
    body.back().options["rate"] = rate * earlier++ / (blocks - 1);
  }
}

}  // namespace

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const auto& preset : preset_table) names.emplace_back(preset.first);
  return names;
}

std::vector<config::LayerSpec> preset_layers(const std::string& name, int classes, const DropRates& rates) {
  for (const auto& [preset, make] : preset_table) {
    if (name != preset) continue;
    Specs specs = make(classes);
    if (rates.dropout) set_dropout(specs, *rates.dropout);
    if (rates.drop_path) set_drop_path(specs, *rates.drop_path);
    for (size_t position = 0; position < specs.size(); ++position) {
      LayerSpec& spec = specs[position];
      spec.origin =
          fmt::format("model.preset {}, layer {}", name, spec.name.empty() ? std::to_string(position) : spec.name);
    }
    return specs;
  }
  throw base::InputError(fmt::format("model.preset: there is no '{}'; {}", name, base::suggest(name, preset_names())));
}

}  // namespace convoy::layers
