#include "core/layers/presets.hpp"

#include <fmt/core.h>

#include <array>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/layers/option_table.hpp"

namespace convoy::layers {
namespace {

using config::LayerSpec;
using Specs = std::vector<LayerSpec>;

struct Filters {
  int64_t count = 0, kernel = 3, stride = 1, groups = 1;
};

void extend(Specs& specs, const Specs& more) { specs.insert(specs.end(), more.begin(), more.end()); }

// A convolution with no bias, its batch norm, and perhaps an activation.
Specs normed_conv(const Filters& filters, const std::string& activation, const std::string& conv_name = "",
                  const std::string& norm_name = "") {
  Specs specs{{"conv",
               conv_name,
               {{"filters", filters.count},
                {"kernel", filters.kernel},
                {"stride", filters.stride},
                {"padding", filters.kernel / 2},
                {"groups", filters.groups},
                {"bias", false}}},
              {"batch_norm", norm_name}};
  if (!activation.empty()) specs.push_back({activation});
  return specs;
}

LayerSpec halving_pool(const std::string& name = "") { return {"max_pool", name, {{"size", int64_t{2}}}}; }
LayerSpec linear(int64_t units, const std::string& name = "") { return {"dense", name, {{"units", units}}}; }
LayerSpec dropping(double rate, const std::string& name) { return {"dropout", name, {{"rate", rate}}}; }

Specs resnet9(int classes) {
  Specs specs = normed_conv({64}, "relu");
  for (const int64_t width : {128, 256, 512}) {
    const Specs block = normed_conv({width}, "relu");
    extend(specs, block);
    specs.push_back(halving_pool());
    if (width == 256) continue;
    Specs body = block;
    extend(body, block);
    specs.push_back({.type = "residual", .lists = {{"body", body}}});
  }
  extend(specs, {{"global_avg_pool"}, {"flatten"}, linear(classes)});
  return specs;
}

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

Specs resnet(const std::array<int, 4>& blocks, bool bottleneck, int classes) {
  Specs specs = normed_conv({64, 7, 2}, "", "conv1", "bn1");
  specs.push_back({"relu", "relu"});
  specs.push_back({"max_pool", "maxpool", {{"size", int64_t{3}}, {"stride", int64_t{2}}, {"padding", int64_t{1}}}});
  int64_t channels = 64;
  for (int stage = 0; stage < 4; ++stage) {
    const int64_t width = 64 << stage;
    for (int index = 0; index < blocks[stage]; ++index) {
      const int64_t stride = stage > 0 && index == 0 ? 2 : 1;
      const auto convs = bottleneck ? std::vector<Filters>{{width, 1}, {width, 3, stride}, {4 * width, 1}}
                                    : std::vector<Filters>{{width, 3, stride}, {width, 3}};
      const std::string name = fmt::format("layer{}.{}", stage + 1, index);
      extend(specs, {resnet_block(name, convs, channels, stride), {"relu", name + ".relu"}});
      channels = convs.back().count;
    }
  }
  extend(specs, {{"global_avg_pool", "avgpool"}, linear(classes, "fc")});
  return specs;
}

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
  return {{.type = "residual", .name = name, .lists = {{"body", body}}}};
}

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
  extend(specs, {{"global_avg_pool", "avgpool"}, dropping(0.2, "classifier.0"), linear(classes, "classifier.1")});
  return specs;
}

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
                 linear(4096, "classifier.0"),
                 {"relu", "classifier.1"},
                 dropping(0.5, "classifier.2"),
                 linear(4096, "classifier.3"),
                 {"relu", "classifier.4"},
                 dropping(0.5, "classifier.5"),
                 linear(classes, "classifier.6")});
  return specs;
}

constexpr std::pair<const char*, Specs (*)(int)> presets[] = {
    {"resnet9", resnet9},
    {"resnet18",
     [](int classes) {
       return resnet({2, 2, 2, 2}, false, classes);
     }},
    {"resnet34",
     [](int classes) {
       return resnet({3, 4, 6, 3}, false, classes);
     }},
    {"resnet50",
     [](int classes) {
       return resnet({3, 4, 6, 3}, true, classes);
     }},
    {"mobilenet_v2", mobilenet_v2},
    {"vgg16", vgg16},
};

}  // namespace

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const auto& preset : presets) names.emplace_back(preset.first);
  return names;
}

std::vector<config::LayerSpec> preset_layers(const std::string& name, int classes) {
  for (const auto& [preset, make] : presets) {
    if (name != preset) continue;
    Specs specs = make(classes);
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
