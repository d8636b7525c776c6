#pragma once

#include "core/layers/network.hpp"
#include "core/ops/cases/chain.hpp"
#include "core/plan/stages.hpp"

namespace convoy::plan::samples {

// Convolutions, batch norms, a residual, pooling and a dense head, on 3x8x8 images in 5 classes.
inline layers::Network small_network() {
  using config::LayerSpec;
  const LayerSpec conv{
      .type = "conv",
      .options = {{"filters", int64_t{8}}, {"kernel", int64_t{3}}, {"padding", int64_t{1}}, {"bias", false}}};
  const LayerSpec norm{.type = "batch_norm"}, relu{.type = "relu"};
  const LayerSpec pool{.type = "max_pool", .options = {{"size", int64_t{2}}}};
  const LayerSpec residual{.type = "residual", .lists = {{"body", {conv, norm}}}};
  const LayerSpec dense{.type = "dense", .options = {{"units", int64_t{5}}}};
  return layers::make_network({.layers = {conv, norm, relu, pool, residual, relu, {.type = "flatten"}, dense}},
                              {3, 8, 8}, 5);
}

inline ops::Graph small_graph(const layers::GraphOptions& options = {.samples = 4}) {
  return layers::training_graph(small_network(), {}, options);
}

// y = relu(a + b). It has no backward pass.
inline ops::Graph add_relu_graph(const ops::Extent& extent = {3, 7, 5, 5}) {
  ops::Graph graph = ops::cases::Chain(base::DType::f32, extent).add().activate(ops::Activation::relu).graph();
  graph.first_backward_op = graph.ops.size();
  return graph;
}

// Ways to get add_relu_graph() wrong.
enum class Flaw { none, one_element, unwritten_element, overrun, reads_padding, reads_scratch, no_build };

// A fused kernel for add_relu_graph(). Its tuning says which flaw it has, and how often it repeats its work.
inline ops::Recipe planted_recipe(const ops::Site& site, const ops::Tuning& tuning) {
  runtime::ProgramSource source{.file = "planted.cl", .text = R"(
kernel void add_relu(const global float* a, const global float* b, volatile global float* y,
                     const global float* scratch, int count, int flaw, int repeats) {
  for (int i = 0; i < count * repeats; ++i) {
    const int at = i % count;
    const float sum = a[at] + b[at];
    if (flaw == 2 && at == 9) continue;
    y[at] = (sum < 0 ? 0 : sum) + (flaw == 1 && at == 9 ? 0.01f : 0) + (flaw == 4 ? 0 * a[count - 1] : 0) +
            (flaw == 5 ? 0 * scratch[0] : 0);
  }
  if (flaw == 3) y[count] = 0;
})"};
  if (tuning.at("flaw") == static_cast<int>(Flaw::no_build)) source.text += "}";
  const ops::Add& add = *site.op<ops::Add>();
  ops::Recipe recipe;
  const ops::Scratch scratch = recipe.scratch(sizeof(float));
  recipe.launches.emplace_back(
      ops::KernelLaunch{source,
                        "add_relu",
                        {ops::Tensor{add.a}, ops::Tensor{add.b}, ops::Tensor{site.op<ops::Activate>(1)->y}, scratch,
                         static_cast<int32_t>(add.extent.count()), tuning.at("flaw"), tuning.at("repeats")}});
  return recipe;
}

inline ops::Tuning planted_tuning(Flaw flaw, int repeats = 1) {
  return {{"flaw", static_cast<int>(flaw)}, {"repeats", repeats}};
}

template <Flaw flaw>
constexpr ops::Variant planted_variant{.name = "planted",
                                       .covers = [](const ops::Site& site) -> size_t {
                                         const auto* add = site.op<ops::Add>();
                                         const auto* activate = site.op<ops::Activate>(1);
                                         const bool fits = add && activate && activate->x == add->y &&
                                                           activate->function == ops::Activation::relu &&
                                                           !site.escapes(add->y, 2) &&
                                                           site.graph.storage_type == base::DType::f32;
                                         return fits ? 2 : 0;
                                       },
                                       .build = planted_recipe,
                                       .tunings =
                                           [](const ops::Site&) {
                                             return std::vector{planted_tuning(flaw), planted_tuning(flaw, 2)};
                                           }};

}  // namespace convoy::plan::samples
