// The standard kernels on shapes that are small enough for Oclgrind. Each tensor has its own buffer.

#include <gtest/gtest.h>

#include <algorithm>

#include "core/backends/cases/chain.hpp"
#include "core/ir/ops/layer_norm.hpp"
#include "core/ir/ops/matmul.hpp"
#include "core/ir/ops/resample.hpp"
#include "core/plan/selection.hpp"
#include "tests/ops/variant_sampler.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

using namespace backends;
using cases::Chain;
using cases::chain_case;
using cases::conv_shape;
using cases::square;
using enum Activation;

std::vector<OpCase> passes_of(const ConvShape& shape) {
  return {chain_case("forward", shape.input,
                     [=](Chain& c) { c.convolve(shape, true).add().activate(relu).keep().moments(); }),
          chain_case("data gradient", shape.output,
                     [=](Chain& c) { c.data_gradient(shape).add().activate_gradient(relu); }),
          chain_case("weight gradient", shape.output, [=](Chain& c) { c.weight_gradient(shape, true); })};
}

std::vector<OpCase> other_cases() {
  const Extent image{3, 3, 4, 8}, features{3, 1, 1, 10};
  const PoolShape pool = cases::pool_shape(PoolKind::max, image, square(3, 2, 1));
  const ConvShape stem = conv_shape({2, 4, 5, 1}, 8, square(3, 1, 1)), head = conv_shape({3, 1, 1, 8}, 10, square(1));
  const PoolShape halves = cases::pool_shape(PoolKind::max, stem.output, square(2, 2));
  return {chain_case("pooled stem", stem.input,
                     [=](Chain& c) { c.convolve(stem, true).pool(halves.kind, halves.window).activate(relu, true); }),
          chain_case("pooled stem gradient", halves.output,
                     [=](Chain& c) { c.pool_gradient(halves).weight_gradient(stem, true); }),
          chain_case("batch norm", image, [](Chain& c) { c.moments().normalize(true).add().activate(relu, true); }),
          chain_case("frozen norm", image,
                     [=](Chain& c) { c.load_moments().normalize(false).activate(relu).pool(pool.kind, pool.window); }),
          chain_case("picking pool", image, [=](Chain& c) { c.normalize_and_pick(pool.window); }),
          chain_case("norm gradient", pool.output,
                     [=](Chain& c) {
                       c.pool_gradient(pool).activate_gradient(relu, true).normalize_sums().normalize_gradient();
                     }),
          chain_case("pixel loss", image,
                     [=](Chain& c) {
                       c.apply(WeightedCrossEntropy{image, 0.1, 0, {}});
                     }),
          chain_case("folded norm", image, [](Chain& c) { c.fold_moments(4); }),
          chain_case("sums", image, [](Chain& c) { c.normalize_sums().normalize_gradient(); }),
          chain_case("group norm", image,
                     [](Chain& c) { c.group_normalize(2).group_normalize_gradient(2).fold_normalization(true); }),
          chain_case("copies", image,
                     [](Chain& c) {
                       c.dropout(0.5).slice_channels(1, 3).join_channels(2).convert_to_f32(Convert::Order::to_nchw);
                     }),
          chain_case("layer norm", image,
                     [=](Chain& c) {
                       c.apply(LayerNormalizeGradient{image, 1e-5}).add();
                     }),
          chain_case("resample", image,
                     [=](Chain& c) {
                       c.apply(ResampleGradient{{Resampling::bilinear, {3, 2, 3, 8}, image}});
                     }),
          chain_case("gate", image,
                     [=](Chain& c) {
                       c.multiply_view(broadcast_shape({3, 1, 1, 8}, image)).recomputed_gradient(silu);
                       c.normalize_sums().normalize_gradient();
                     }),
          chain_case("softmax", features, [](Chain& c) { c.softmax().softmax_gradient(); }),
          chain_case("cross-entropy", features, [](Chain& c) { c.cross_entropy(0.1); }),
          chain_case("classifier", features,
                     [=](Chain& c) { c.cross_entropy(0.1).weight_gradient(head, true).data_gradient(head); }),
          chain_case("squared error", features, [](Chain& c) { c.squared_error(); })};
}

void expect_all_run(const Target& target, std::span<const Variant> variants, const std::vector<OpCase>& cases) {
  VariantSampler sampler(test_device(), target, static_cast<int>(cases.size()));
  sampler.check(variants, cases);
  for (const Variant& variant : variants) {
    EXPECT_GT(sampler.checked(variant.name), 0) << variant.name;
  }
}

std::vector<OpCase> with_convolution(const ConvShape& shape) {
  std::vector<OpCase> all = other_cases();
  for (OpCase& pass : passes_of(shape)) all.push_back(std::move(pass));
  return all;
}

const ConvShape strided_shape = conv_shape({2, 3, 4, 3}, 5, square(2, 2, 1));
const ConvShape winograd_shape = conv_shape({2, 2, 5, 4}, 2, square(3, 1, 1));

TEST(TinyShapes, PlainKernels) {
  std::vector<OpCase> all = with_convolution(strided_shape);
  for (const OpCase& op_case : op_cases()) {
    const Graph graph = op_case.graph(base::DType::f32);
    const bool is_small = operands_of(graph.ops[0]).front().count < 1000;
    if (graph.ops.size() == 1 && is_small && !conv_shape_of(graph.ops[0])) all.push_back(op_case);
  }
  for (size_t i = 0; i < all.size(); ++i) {
    SCOPED_TRACE(all[i].name);
    const Graph graph = all[i].graph(i % 2 == 0 ? base::DType::f32 : base::DType::bf16);
    const Sites sites(graph, gpu_target(test_device()));
    for (size_t op = 0; op < graph.ops.size(); ++op) {
      const OpRange range{false, op, 1};
      expect_matches_reference(test_device(), sites, range, plain_variant(graph.ops[op]).build(sites.at(range), {}));
    }
  }
}

TEST(TinyShapes, StreamingKernels) { expect_all_run(gpu_target(test_device()), streaming_variants(), other_cases()); }

TEST(TinyShapes, StreamingKernelsOnFewerChannelsThanAChunk) {
  for (const int channels : {3, 10, 4}) {
    const Extent image{2, 3, 2, channels};
    const PoolShape pool = cases::pool_shape(PoolKind::max, image, square(3, 2, 1));
    const OpCase cases[] = {
        chain_case("stream_moments", image, [](Chain& c) { c.moments(); }),
        chain_case("stream_forward", image, [](Chain& c) { c.normalize(true).add().activate(relu); }),
        chain_case("stream_forward", image, [=](Chain& c) { c.normalize(false).pool(pool.kind, pool.window); }),
        chain_case("stream_forward", image, [](Chain& c) { c.group_normalize(1).activate(relu).dropout(0.5); }),
        chain_case("stream_forward", image, [](Chain& c) { c.join_channels(2).keep().normalize(false); }),
        chain_case("stream_forward", image, [](Chain& c) { c.normalize(true).add_normalized(); }),
        chain_case("stream_forward", image,
                   [=](Chain& c) {
                     c.apply(RotateChannels{image, 2});
                   }),
        chain_case("stream_forward", image,
                   [](Chain& c) { c.activate(relu).keep().pool(PoolKind::max, square(2, 2)); }),
        chain_case("stream_backward", image, [](Chain& c) { c.group_normalize_gradient(1).add_slice(4, 16); }),
        chain_case("stream_backward", pool.output, [=](Chain& c) {
          c.pool_gradient(pool).activate_gradient(relu).normalize_sums().normalize_gradient();
        })};
    for (const OpCase& op_case : cases) {
      for (const base::DType type : {base::DType::f32, base::DType::bf16}) {
        SCOPED_TRACE(op_case.name + " of " + std::to_string(channels) + " channels");
        const Graph graph = op_case.graph(type);
        const Sites sites(graph, gpu_target(test_device()));
        const plan::Selection selection = plan::select(sites, {plan::variants_for(sites.target())});
        ASSERT_EQ(selection.size(), 1U);
        EXPECT_EQ(selection[0].variant->name, op_case.name);
        expect_matches_reference(test_device(), sites, selection[0].range, selection[0].recipe);
      }
    }
  }
}

TEST(TinyShapes, PassesThatFinishTheirSums) { expect_passes_finish_their_sums(test_device(), {3, 2, 2, 43}); }

TEST(TinyShapes, TiledProduct) {
  const ConvShape in_vectors = conv_shape({3, 3, 3, 4}, 8, square(2));
  for (const ConvShape& shape : {strided_shape, in_vectors}) {
    expect_all_run(gpu_target(test_device()), {&variant_named("tiled_product"), 1}, passes_of(shape));
  }
}

TEST(TinyShapes, SplitProduct) {
  const Variant& variant = variant_named("tiled_product");
  for (const OpCase& pass : passes_of(conv_shape({10, 1, 1, 12}, 12, square(1)))) {
    const Graph graph = pass.graph(base::DType::f32);
    const Sites sites(graph, gpu_target(test_device()));
    const OpRange all{false, 0, graph.ops.size()};
    const Tuning tuning{{"rows", 32}, {"columns", 64}, {"depth", 8}, {"item_rows", 4}, {"splits", 2}};
    expect_matches_reference(test_device(), sites, all, variant.build(sites.at(all), tuning));
  }
}

TEST(TinyShapes, Depthwise) {
  const ConvShape shape = conv_shape({2, 5, 3, 8}, 8, square(3, 2, 1), 8);
  expect_all_run(gpu_target(test_device()), {&variant_named("depthwise"), 1}, passes_of(shape));
}

TEST(TinyShapes, BatchedProduct) {
  const OpCase product = chain_case("matmul", {1, 1, 17, 3}, [](Chain& c) { c.apply(MatMul{{1, 1, 17, 9}, 3}); });
  expect_all_run(gpu_target(test_device()), {&variant_named("batched_product"), 1}, {product});
}

TEST(TinyShapes, Winograd) {
  const Variant& variant = variant_named("winograd");
  for (const OpCase& pass : passes_of(winograd_shape)) {
    const Graph graph = pass.graph(base::DType::f32);
    const Sites sites(graph, gpu_target(test_device()));
    const OpRange range{false, 0, variant.covers(sites.at({false, 0, graph.ops.size()}))};
    // There are 36 products, so the tile is the smallest that the kernel allows.
    const Tuning tuning{{"rows", 8}, {"columns", 8}, {"depth", 4}, {"item_rows", 4}, {"splits", 1}};
    expect_matches_reference(test_device(), sites, range, variant.build(sites.at(range), tuning));
  }
}

TEST(TinyShapes, CpuKernels) {
  Target target{test_device().abilities()};
  target.device.kind = runtime::DeviceKind::cpu;
  VariantSampler sampler(test_device(), target, 2);
  const ConvShape shape = conv_shape({2, 2, 3, 9}, 10, square(3, 1, 1));
  std::vector<OpCase> all = with_convolution(shape);
  // Oclgrind 21.10 widens a true lane of a vector comparison to 255, not 1, which garbles a fused pool's choice.
  *std::ranges::find(all, "pooled stem", &OpCase::name) = chain_case(
      "pooled", shape.input, [=](Chain& c) { c.convolve(shape, true).pool(PoolKind::max, square(2, 2), false); });
  for (const ConvShape& more :
       {conv_shape({2, 2, 8, 5}, 5, square(3, 2, 1), 5), conv_shape({3, 3, 4, 2}, 16, square(1))})
    for (OpCase& pass : passes_of(more)) all.push_back(std::move(pass));
  const ConvShape depthwise = conv_shape({2, 3, 4, 5}, 5, square(3, 1, 1), 5);
  all.push_back(chain_case("separable", depthwise.input, [=](Chain& c) {
    c.convolve(depthwise, true).activate(relu).convolve(conv_shape(depthwise.output, 3, square(1)), true).add();
    c.convolve(conv_shape(depthwise.output.with_channels(3), 9, square(1)), false);
  }));
  sampler.check(cpu_variants(), all);
  for (const char* name :
       {"cpu_forward", "cpu_separable", "cpu_depthwise_forward", "cpu_winograd", "cpu_winograd_weight_gradient"}) {
    EXPECT_GT(sampler.checked(name), 0) << name;
  }
}

}  // namespace
}  // namespace convoy::testing
