#include <fmt/core.h>

#include "core/formats/pretrained.hpp"

namespace convoy::formats {
namespace {

// From timm's name of a layer to torchvision's.
using Renames = std::map<std::string, std::string>;

Renames mobilenet_v2_renames() {
  Renames names{{"conv_stem", "features.0.0"},
                {"bn1", "features.0.1"},
                {"blocks.0.0.conv_dw", "features.1.conv.0.0"},
                {"blocks.0.0.bn1", "features.1.conv.0.1"},
                {"blocks.0.0.conv_pw", "features.1.conv.1"},
                {"blocks.0.0.bn2", "features.1.conv.2"},
                {"conv_head", "features.18.0"},
                {"bn2", "features.18.1"},
                {"classifier", "classifier.1"}};
  constexpr std::pair<const char*, const char*> parts[] = {{"conv_pw", "0.0"}, {"bn1", "0.1"},    {"conv_dw", "1.0"},
                                                           {"bn2", "1.1"},     {"conv_pwl", "2"}, {"bn3", "3"}};
  int stage = 1, feature = 2;
  for (const int blocks : {2, 3, 4, 3, 3, 1}) {
    for (int block = 0; block < blocks; ++block, ++feature) {
      for (const auto& [from, to] : parts) {
        names[fmt::format("blocks.{}.{}.{}", stage, block, from)] = fmt::format("features.{}.conv.{}", feature, to);
      }
    }
    ++stage;
  }
  return names;
}

base::NamedTensors renamed(base::NamedTensors tensors, const Renames& names) {
  base::NamedTensors result;
  while (!tensors.empty()) {
    auto entry = tensors.extract(tensors.begin());
    const size_t dot = entry.key().rfind('.');
    const auto found = names.find(entry.key().substr(0, dot));
    if (found != names.end()) entry.key().replace(0, dot, found->second);
    result.insert(std::move(entry));
  }
  return result;
}

// timm holds VGG's hidden dense layers as convolutions.
void flatten_filters(base::HostTensor& weight) {
  if (weight.shape.size() != 4 || weight.values.empty()) return;
  weight.shape = {weight.shape[0], static_cast<int64_t>(weight.values.size()) / weight.shape[0]};
}

}  // namespace

base::NamedTensors with_torchvision_names(base::NamedTensors tensors) {
  if (tensors.contains("conv_stem.weight")) return renamed(std::move(tensors), mobilenet_v2_renames());
  if (!tensors.contains("pre_logits.fc1.weight") || !tensors.contains("pre_logits.fc2.weight")) return tensors;
  flatten_filters(tensors["pre_logits.fc1.weight"]);
  flatten_filters(tensors["pre_logits.fc2.weight"]);
  return renamed(std::move(tensors),
                 {{"pre_logits.fc1", "classifier.0"}, {"pre_logits.fc2", "classifier.3"}, {"head.fc", "classifier.6"}});
}

}  // namespace convoy::formats
