#pragma once

#include "core/backends/cases/chain.hpp"
#include "core/layers/network.hpp"
#include "core/plan/stages.hpp"

namespace convoy::plan::samples {

inline const runtime::Abilities hopper{
    .name = "a Hopper",
    .vendor = "NVIDIA Corporation",
    .kind = runtime::DeviceKind::gpu,
    .compute_units = 132,
    .max_work_group = 1024,
    .local_bytes = 48 << 10,
    .global_bytes = uint64_t{80} << 30,
    .max_allocation = uint64_t{20} << 30,
    .matrix_instructions = {runtime::MatrixInstruction::mma, runtime::MatrixInstruction::wgmma}};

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

inline ir::Graph small_graph(const layers::GraphOptions& options = {.samples = 4}) {
  return layers::training_graph(small_network(), {}, options);
}

// y = relu(a + b). It has no backward pass.
inline ir::Graph add_relu_graph(const ir::Extent& extent = {3, 7, 5, 5}) {
  ir::Graph graph = backends::cases::Chain(base::DType::f32, extent).add().activate(ir::Activation::relu).graph();
  graph.first_backward_op = graph.ops.size();
  return graph;
}

// Ways to get add_relu_graph() wrong.
enum class Flaw { none, one_element, unwritten_element, overrun, reads_padding, reads_scratch, no_build };

// A fused kernel for add_relu_graph(). Its tuning says which flaw it has, and how often it repeats its work.
inline ir::Recipe planted_recipe(const backends::Site& site, const backends::Tuning& tuning) {
  runtime::ProgramSource source{.file = "planted.cl", .text = R"(
kernel void add_relu(const global float* a, const global float* b, volatile global float* y,
                     const global float* scratch, int count, int flaw, int repeats) {
  for (int i = 0; i < count * repeats; ++i) {
    const int at = i % count;
    const float sum = a[at] + b[at];
    if (flaw == 2 && at == 9) continue;
    y[at] = (sum < 0 ? 0 : sum) + (flaw == 1 && at == 9 ? 0.01f : 0) + (flaw == 4 ? 1e-30f * a[count - 1] : 0) +
            (flaw == 5 ? 1e-30f * scratch[0] : 0);
  }
  if (flaw == 3) y[count] = 0;
})"};
  if (tuning.at("flaw") == static_cast<int>(Flaw::no_build)) source.text += "}";
  const ir::Add& add = *site.op<ir::Add>();
  ir::Recipe recipe;
  const ir::Scratch scratch = recipe.scratch(sizeof(float));
  recipe.launches.emplace_back(
      ir::KernelLaunch{source,
                       "add_relu",
                       {ir::Tensor{add.a}, ir::Tensor{add.b}, ir::Tensor{site.op<ir::Activate>(1)->y}, scratch,
                        static_cast<int32_t>(add.extent.count()), tuning.at("flaw"), tuning.at("repeats")}});
  return recipe;
}

inline backends::Tuning planted_tuning(Flaw flaw, int repeats = 1) {
  return {{"flaw", static_cast<int>(flaw)}, {"repeats", repeats}};
}

template <Flaw flaw>
constexpr backends::Variant planted_variant{.name = "planted",
                                            .covers = [](const backends::Site& site) -> size_t {
                                              const auto* add = site.op<ir::Add>();
                                              const auto* activate = site.op<ir::Activate>(1);
                                              const bool fits = add && activate && activate->x == add->y &&
                                                                activate->function == ir::Activation::relu &&
                                                                !site.escapes(add->y, 2) &&
                                                                site.graph.storage_type == base::DType::f32;
                                              return fits ? 2 : 0;
                                            },
                                            .build = planted_recipe,
                                            .tunings =
                                                [](const backends::Site&) {
                                                  return std::vector{planted_tuning(flaw), planted_tuning(flaw, 2)};
                                                }};

}  // namespace convoy::plan::samples
