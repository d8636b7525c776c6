// Vision transformers, and ConvNeXt, which has their blocks with a convolution in place of attention.

#include <fmt/core.h>

#include "core/layers/presets/families.hpp"

namespace convoy::layers::presets {
namespace {

LayerSpec fine_norm(const std::string& name) { return {"layer_norm", name, {{"eps", 1e-6}}}; }

// A block's norm, and the two linear layers after it.
Specs normed_mlp(int64_t width, const std::string& norm, const std::string& first, const std::string& second) {
  const std::string init = "xavier_uniform";
  return {fine_norm(norm),
          {"linear", first, {{"units", 4 * width}, {"init", init}, {"activation", std::string("gelu")}}},
          {"linear", second, {{"units", width}, {"init", init}}}};
}

// torchvision and timm build one network, and differ in these names.
struct VitNames {
  std::string library, patches, class_token, positions, block, norm1, attention, norm2, first, second, norm, head;
};

Specs vit(int64_t width, int64_t heads, const VitNames& names, int classes) {
  Specs specs{conv({width, 16, 16}, names.patches, true),
              {"class_token", names.class_token},
              {"token_embedding", names.positions}};
  for (int index = 0; index < 12; ++index) {
    const std::string block = fmt::format("{}{}.", names.block, index);
    const LayerSpec attention{"attention", block + names.attention, {{"heads", heads}, {"names", names.library}}};
    extend(specs, {residual({fine_norm(block + names.norm1), attention}),
                   residual(normed_mlp(width, block + names.norm2, block + names.first, block + names.second))});
  }
  // The norm treats each token by itself, so only the one that is kept needs it.
  extend(specs, {{"first_token"}, fine_norm(names.norm), dense(classes, names.head)});
  return specs;
}

}  // namespace

Specs vit_b_16(int classes) {
  return vit(768, 12,
             {"torch", "conv_proj", "class_token", "encoder.pos_embedding", "encoder.layers.encoder_layer_", "ln_1",
              "self_attention", "ln_2", "mlp.0", "mlp.3", "encoder.ln", "heads.head"},
             classes);
}

Specs vit_small_patch16_224(int classes) {
  return vit(384, 6,
             {"timm", "patch_embed.proj", "cls_token", "pos_embed", "blocks.", "norm1", "attn", "norm2", "mlp.fc1",
              "mlp.fc2", "norm", "head"},
             classes);
}

Specs convnext_tiny(int classes) {
  constexpr int depths[] = {3, 3, 9, 3};
  constexpr double drop_step = 0.1 / 17;
  Specs specs{conv({96, 4, 4}, "features.0.0", true), fine_norm("features.0.1")};
  int earlier_blocks = 0;
  for (int stage = 0; stage < 4; ++stage) {
    const int64_t width = 96 << stage;
    if (stage > 0) {
      const std::string name = fmt::format("features.{}", 2 * stage);
      extend(specs, {fine_norm(name + ".0"), conv({width, 2, 2}, name + ".1", true)});
    }
    for (int index = 0; index < depths[stage]; ++index) {
      const std::string name = fmt::format("features.{}.{}", 2 * stage + 1, index);
      Specs body{conv({width, 7, 1, width}, name + ".block.0", true)};
      extend(body, normed_mlp(width, name + ".block.2", name + ".block.3", name + ".block.5"));
      extend(body, {{"layer_scale", name + ".layer_scale", {{"init", 1e-6}}},
                    {"drop_path", "", {{"rate", drop_step * earlier_blocks++}}}});
      specs.push_back(residual(body, name));
    }
  }
  extend(specs, {{"global_avg_pool", "avgpool"}, fine_norm("classifier.0"), dense(classes, "classifier.2")});
  return specs;
}

}  // namespace convoy::layers::presets
