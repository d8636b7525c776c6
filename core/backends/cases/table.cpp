#include <cmath>

#include "core/backends/cases.hpp"
#include "core/backends/cases/chain.hpp"
#include "core/ir/ops/attention.hpp"
#include "core/ir/ops/drop_samples.hpp"
#include "core/ir/ops/layer_norm.hpp"
#include "core/ir/ops/loss.hpp"
#include "core/ir/ops/matmul.hpp"
#include "core/ir/ops/multiply.hpp"
#include "core/ir/ops/pointwise.hpp"
#include "core/ir/ops/resample.hpp"
#include "core/ir/ops/view.hpp"

namespace convoy::backends {
namespace {

using cases::Chain;
using cases::conv_shape;
using cases::pool_shape;
using cases::square;
using enum Activation;

class CaseTable {
 public:
  void add(std::string name, const Extent& input, const std::function<void(Chain&)>& steps) {
    rows.push_back(cases::chain_case(std::move(name), input, steps));
  }

  void add(std::string name, const Op& op) {
    add(std::move(name), operands_of(op).front().extent, [op](Chain& c) { c.apply(op); });
  }

  void add_passes(const std::string& name, const ConvShape& shape, bool bias) {
    add(name + ": forward", shape.input, [=](Chain& c) { c.convolve(shape, bias); });
    add(name + ": data gradient", shape.output, [=](Chain& c) { c.data_gradient(shape); });
    add(name + ": weight gradient", shape.output, [=](Chain& c) { c.weight_gradient(shape, bias); });
  }

  std::vector<OpCase> rows;
};

// Sizes that fill no vector or tile, sizes that fill 16-byte vectors, and sizes that fill matrix units.
constexpr Extent odd_extent{3, 7, 5, 5}, vector_extent{3, 6, 6, 24}, wide_extent{3, 8, 8, 64};
const std::pair<std::string, Extent> named_extents[] = {
    {"5 channels", odd_extent}, {"24 channels", vector_extent}, {"64 channels", wide_extent}};

void add_convolutions(CaseTable& table) {
  table.add_passes("3x3, 5 to 7", conv_shape(odd_extent, 7, square(3, 1, 1)), true);
  table.add_passes("3x3, 20 to 50", conv_shape({3, 6, 5, 20}, 50, square(3, 1, 1)), true);
  table.add_passes("3x3, 24 to 40", conv_shape(vector_extent, 40, square(3, 1, 1)), true);
  table.add_passes("3x3, 64 to 128", conv_shape({3, 7, 7, 64}, 128, square(3, 1, 1)), false);
  table.add_passes("3x3 dilated, 96 to 160", conv_shape({2, 9, 7, 96}, 160, square(3, 1, 2, 2)), true);
  table.add_passes("5x5, 48 to 33", conv_shape({3, 6, 11, 48}, 33, square(5, 1, 2)), false);
  table.add_passes("3x3 unpadded, 8 to 16", conv_shape({2, 11, 9, 8}, 16, square(3)), false);
  table.add_passes("3x3 stride 2, 5 to 7", conv_shape(odd_extent, 7, square(3, 2, 1)), false);
  table.add_passes("3x3 stride 2, 64 to 64", conv_shape(wide_extent, 64, square(3, 2, 1)), false);
  table.add_passes("1x1, 24 to 8", conv_shape(vector_extent, 8, square(1)), false);
  table.add_passes("1x1, 128 to 256", conv_shape({3, 7, 7, 128}, 256, square(1)), false);
  table.add_passes("1x1 stride 2, 64 to 128", conv_shape({3, 7, 8, 64}, 128, square(1, 2)), false);
  table.add_passes("3x3 stem, 1 to 32", conv_shape({3, 10, 10, 1}, 32, square(3, 1, 1)), true);
  table.add_passes("3x3 stem, 3 to 64", conv_shape({3, 8, 8, 3}, 64, square(3, 1, 1)), false);
  table.add_passes("7x7 stem, 1 to 8", conv_shape({2, 13, 15, 1}, 8, square(7, 2, 3)), true);
  table.add_passes("7x7 stem, 3 to 64", conv_shape({2, 16, 16, 3}, 64, square(7, 2, 3)), false);
  table.add_passes("patch embedding, 3 to 40", conv_shape({3, 48, 72, 3}, 40, square(24, 24)), true);
  table.add_passes("19x19, 8 to 8", conv_shape({2, 11, 21, 8}, 8, square(19, 1, 9)), false);
  table.add_passes("3x3 in patches, 40 to 72", conv_shape({2, 15, 19, 40}, 72, square(3, 1, 1)), true);
  table.add_passes("3x3 narrow, 24 to 40", conv_shape({3, 7, 30, 24}, 40, square(3, 1, 1)), true);
  table.add_passes("3x3 narrow stride 2, 16 to 24", conv_shape({3, 15, 31, 16}, 24, square(3, 2, 1)), false);
  table.add_passes("dense, 67 to 10", conv_shape({5, 1, 1, 67}, 10, square(1)), true);
  table.add_passes("dense, 576 to 128", conv_shape({16, 1, 1, 576}, 128, square(1)), true);
  table.add_passes("3 groups, 6 to 9", conv_shape({3, 5, 6, 6}, 9, square(3, 1, 1), 3), true);
  table.add_passes("2 groups stride 2, 16 to 32", conv_shape({3, 6, 7, 16}, 32, square(3, 2, 1), 2), false);
  table.add_passes("18 groups, 72 to 72", conv_shape({3, 6, 5, 72}, 72, square(3, 1, 1), 18), true);
  table.add_passes("8 groups stride 2, 128 to 128", conv_shape({2, 7, 6, 128}, 128, square(3, 2, 1), 8), false);
  table.add_passes("3 groups, 96 to 96", conv_shape({2, 5, 5, 96}, 96, square(3, 1, 1), 3), false);
  table.add_passes("6 groups, 72 to 120", conv_shape({2, 5, 6, 72}, 120, square(3, 1, 1), 6), false);
  table.add_passes("1x1 in 2 groups, 48 to 256", conv_shape({3, 4, 5, 48}, 256, square(1), 2), true);
  table.add_passes("depthwise, 5", conv_shape(odd_extent, 5, square(3, 1, 1), 5), true);
  table.add_passes("depthwise, 24", conv_shape({3, 7, 9, 24}, 24, square(3, 1, 1), 24), false);
  table.add_passes("depthwise stride 2, 64", conv_shape({3, 8, 7, 64}, 64, square(3, 2, 1), 64), true);
  table.add_passes("depthwise 5x5, 8", conv_shape({2, 7, 6, 8}, 8, square(5, 1, 2), 8), false);
  const ConvShape wide_window = conv_shape({3, 13, 9, 24}, 24, square(7, 1, 3), 24);
  table.add("depthwise 7x7, 24: weight gradient", wide_window.output,
            [=](Chain& c) { c.weight_gradient(wide_window, true); });
  table.add_passes("depthwise doubling, 4 to 8", conv_shape({2, 5, 5, 4}, 8, square(3, 1, 1), 4), false);
  table.add_passes("dilated, 8 to 8", conv_shape({2, 9, 8, 8}, 8, square(3, 1, 2, 2)), false);
  table.add_passes("lopsided 2x3, 3 to 4", conv_shape({3, 9, 8, 3}, 4, {2, 3, 3, 2, 2, 1, 1, 2}), true);
  table.add_passes("4x4 padded at the end, 8 to 8", {{2, 7, 7, 8}, {2, 4, 4, 8}, square(4, 2, 1)}, true);
}

void add_convolution_runs(CaseTable& table) {
  for (const auto& [label, extent] : named_extents) {
    const std::string on = ", " + label;
    const ConvShape same = conv_shape(extent, extent.channels, square(3, 1, 1));
    const ConvShape pointwise = conv_shape(extent, 2 * extent.channels, square(1));
    const ConvShape halving = conv_shape(extent, extent.channels, square(3, 2, 1));
    table.add("convolve + moments" + on, extent, [=](Chain& c) { c.convolve(same, false).keep().moments(); });
    table.add("convolve + relu" + on, extent, [=](Chain& c) { c.convolve(same, true).activate(relu, true); });
    table.add("convolve + add + relu6" + on, extent,
              [=](Chain& c) { c.convolve(pointwise, true).add().activate(relu6); });
    table.add("convolve + relu + max pool" + on, extent,
              [=](Chain& c) { c.convolve(same, true).activate(relu, true).pool(PoolKind::max, square(2, 2)); });
    table.add("data gradient + add" + on, halving.output, [=](Chain& c) { c.data_gradient(halving).add(); });
    table.add("data gradient + relu gradient + sums" + on, same.output,
              [=](Chain& c) { c.data_gradient(same).activate_gradient(relu).keep().normalize_sums(); });
    table.add("data gradient + add + masked gradient + sums" + on, pointwise.output, [=](Chain& c) {
      c.data_gradient(pointwise).add().activate_gradient(relu, true).keep().normalize_sums();
    });
  }
  const ConvShape stem = conv_shape({3, 10, 10, 1}, 32, square(3, 1, 1));
  const ConvShape large_stem = conv_shape({2, 16, 16, 3}, 64, square(7, 2, 3));
  const ConvShape dense = conv_shape({16, 1, 1, 576}, 128, square(1));
  const ConvShape depthwise = conv_shape(vector_extent, 24, square(3, 1, 1), 24);
  table.add("stem + relu + max pool", stem.input,
            [=](Chain& c) { c.convolve(stem, true).activate(relu).keep().pool(PoolKind::max, square(2, 2)); });
  const ConvShape odd_stem = conv_shape({3, 15, 11, 3}, 24, {2, 2, 2, 1, 1, 0});
  for (const ConvShape& shape : {stem, odd_stem}) {
    const std::string of = ", " + std::to_string(shape.input.channels) + " channels";
    const PoolShape pool = pool_shape(PoolKind::max, shape.output, square(2, 2));
    table.add("stem + max pool + relu" + of, shape.input,
              [=](Chain& c) { c.convolve(shape, true).pool(pool.kind, pool.window).activate(relu, true); });
    table.add("max pool gradient + stem weight gradient" + of, pool.output,
              [=](Chain& c) { c.pool_gradient(pool).weight_gradient(shape, true); });
  }
  table.add("stem + moments", large_stem.input, [=](Chain& c) { c.convolve(large_stem, false).keep().moments(); });
  table.add("dense + relu", dense.input, [=](Chain& c) { c.convolve(dense, true).activate(relu, true); });
  const ConvShape deep = conv_shape({21, 1, 1, 4200}, 24, square(1));
  const ConvShape odd_image = conv_shape({3, 9, 7, 16}, 40, square(3, 1, 1));
  table.add("deep dense", deep.input, [=](Chain& c) { c.convolve(deep, false); });
  table.add("convolve + max pool + relu", odd_image.input,
            [=](Chain& c) { c.convolve(odd_image, true).pool(PoolKind::max, square(2, 2)).activate(relu, true); });
  const ConvShape narrow = conv_shape({2, 15, 29, 8}, 64, square(3, 1, 1));
  table.add("narrow convolve + moments", narrow.input, [=](Chain& c) { c.convolve(narrow, false).keep().moments(); });
  table.add("convolve + max pool + moments", odd_image.input,
            [=](Chain& c) { c.convolve(odd_image, false).pool(PoolKind::max, square(2, 2)).keep().moments(); });
  table.add("convolve + moments + join moments", odd_image.input,
            [=](Chain& c) { c.convolve(odd_image, false).keep().moments().join_moments(603); });
  table.add("narrow convolve + max pool + moments", narrow.input,
            [=](Chain& c) { c.convolve(narrow, false).pool(PoolKind::max, square(2, 2)).keep().moments(); });
  for (const ConvShape& shape : {narrow, conv_shape(narrow.input, 24, square(3, 2, 1))}) {
    table.add("normalize gradient + narrow weight gradient, " + std::to_string(shape.output.channels), shape.output,
              [=](Chain& c) {
                c.apply(NormalizeGradient{shape.output, 1e-5}).weight_gradient(shape, true);
              });
  }
  table.add("dense + gelu", dense.input, [=](Chain& c) { c.convolve(dense, true).keep().activate(gelu); });
  const ConvShape widening = conv_shape(vector_extent, 72, square(1)),
                  doubling = conv_shape(wide_extent, 24, square(2, 2));
  table.add("convolve + add + silu", widening.input,
            [=](Chain& c) { c.convolve(widening, true).add().keep().activate(silu); });
  table.add("data gradient + gelu gradient", widening.output,
            [=](Chain& c) { c.data_gradient(widening).activate_gradient(gelu); });
  table.add("data gradient + bias", doubling.output, [=](Chain& c) {
    c.data_gradient(doubling).add_view(broadcast_shape({3, 1, 1, 64}, wide_extent, true));
  });
  const ConvShape grouped = conv_shape(wide_extent, 64, square(3, 1, 1), 8);
  table.add("grouped + moments", grouped.input, [=](Chain& c) { c.convolve(grouped, false).keep().moments(); });
  table.add("grouped data gradient + masked gradient + sums", grouped.output,
            [=](Chain& c) { c.data_gradient(grouped).activate_gradient(relu, true).keep().normalize_sums(); });
  for (const ConvShape& first :
       {conv_shape({3, 9, 23, 40}, 40, square(3, 1, 1), 40), conv_shape({2, 9, 8, 530}, 530, square(5, 2, 2), 530)}) {
    const ConvShape second = conv_shape(first.output, first.groups < 64 ? 150 : 24, square(1));
    table.add("depthwise + relu6 + pointwise + add, " + std::to_string(first.groups) + " channels", first.input,
              [=](Chain& c) { c.convolve(first, true).activate(relu6).convolve(second, true).add(); });
  }
  table.add("depthwise + pointwise + add + pointwise + relu6", depthwise.input, [=](Chain& c) {
    c.convolve(depthwise, false).convolve(conv_shape(vector_extent, 10, square(1)), false).add().keep();
    c.convolve(conv_shape(vector_extent.with_channels(10), 128, square(1)), true).activate(relu6);
  });
  table.add("depthwise + moments", depthwise.input, [=](Chain& c) { c.convolve(depthwise, false).keep().moments(); });
  table.add("depthwise + relu6", depthwise.input, [=](Chain& c) { c.convolve(depthwise, true).activate(relu6); });
  table.add("depthwise data gradient + masked gradient", depthwise.output,
            [=](Chain& c) { c.data_gradient(depthwise).activate_gradient(relu6, true); });
}

void add_normalization_runs(CaseTable& table) {
  for (const auto& [label, extent] : named_extents) {
    const std::string on = ", " + label;
    const PoolShape halves = pool_shape(PoolKind::max, extent, square(2, 2));
    const PoolShape overlaps = pool_shape(PoolKind::max, extent, square(3, 2, 1));
    table.add("moments + normalize" + on, extent, [](Chain& c) { c.moments().normalize(true); });
    table.add("normalize + relu" + on, extent, [](Chain& c) { c.normalize(true).activate(relu, true); });
    table.add("normalize + add + relu" + on, extent, [](Chain& c) { c.normalize(true).add().activate(relu, true); });
    table.add("normalize + silu" + on, extent, [](Chain& c) { c.normalize(false).keep().activate(silu); });
    table.add("sums + normalize gradient" + on, extent, [](Chain& c) { c.normalize_sums().normalize_gradient(); });
    table.add("relu6 gradient + sums + normalize gradient" + on, extent,
              [](Chain& c) { c.activate_gradient(relu6).keep().normalize_sums().normalize_gradient(); });
    for (const PoolShape& pool : {halves, overlaps}) {
      const std::string size = std::to_string(pool.window.height);
      table.add("normalize + relu + max pool " + size + on, extent,
                [=](Chain& c) { c.normalize(true).activate(relu, true).pool(pool.kind, pool.window); });
      table.add("normalize + picking max pool " + size + " + relu" + on, extent,
                [=](Chain& c) { c.normalize_and_pick(pool.window).activate(relu, pool.input.channels % 8 == 0); });
      table.add(
          "max pool " + size + " gradient + masked gradient + sums + normalize gradient" + on, pool.output,
          [=](Chain& c) { c.pool_gradient(pool).activate_gradient(relu, true).normalize_sums().normalize_gradient(); });
    }
  }
  // The planner keeps no mask for channels that fill no 16-byte vector, and kernels move 1, 2 or 4 of them at once.
  for (const int channels : {3, 70, 12}) {
    const Extent extent{3, 7, 6, channels};
    const std::string on = " without masks, " + std::to_string(channels) + " channels";
    const PoolShape pool = pool_shape(PoolKind::max, extent, square(3, 2, 1));
    table.add("moments + normalize + max pool + relu" + on, extent,
              [=](Chain& c) { c.moments().normalize(true).pool(pool.kind, pool.window).activate(relu); });
    table.add("max pool gradient + relu gradient + sums + normalize gradient" + on, pool.output,
              [=](Chain& c) { c.pool_gradient(pool).activate_gradient(relu).normalize_sums().normalize_gradient(); });
  }
  table.add("frozen normalize", odd_extent, [](Chain& c) { c.load_moments().normalize(false); });
  table.add("frozen normalize gradient", vector_extent, [](Chain& c) { c.normalize_gradient(); });
  table.add("normalize one value", {1, 1, 1, 64}, [](Chain& c) { c.moments().normalize(true); });
  table.add("join moments", odd_extent, [](Chain& c) { c.join_moments(8); });
  table.add("fold moments, 24 to 40", vector_extent, [](Chain& c) { c.fold_moments(40); });
  table.add("fold moments, 136 to 520", {3, 9, 9, 136}, [](Chain& c) { c.fold_moments(520); });
  table.add("fold normalization", odd_extent, [](Chain& c) { c.fold_normalization(true); });
}

void add_group_norms(CaseTable& table) {
  const Extent large{3, 13, 11, 320};
  const PoolShape pool = pool_shape(PoolKind::max, wide_extent, square(3, 2, 1));
  table.add("group normalize", vector_extent, [](Chain& c) { c.group_normalize(4); });
  table.add("group normalize gradient", vector_extent, [](Chain& c) { c.group_normalize_gradient(4); });
  table.add("group normalize + add + relu", large, [](Chain& c) { c.group_normalize(20).add().activate(relu, true); });
  table.add("group normalize + max pool + relu", pool.input,
            [=](Chain& c) { c.group_normalize(32).pool(pool.kind, pool.window).activate(relu, true); });
  table.add("group normalize + silu, one group", odd_extent,
            [](Chain& c) { c.group_normalize(1).keep().activate(silu); });
  table.add("masked gradient + group normalize gradient + add", large,
            [](Chain& c) { c.activate_gradient(relu, true).group_normalize_gradient(20).add(); });
  table.add("max pool gradient + group normalize gradient", pool.output,
            [=](Chain& c) { c.pool_gradient(pool).group_normalize_gradient(32); });
  table.add("add + group normalize gradient, 6 channels", {3, 7, 5, 6},
            [](Chain& c) { c.add().group_normalize_gradient(2); });
}

void add_joins(CaseTable& table) {
  table.add("slice channels", vector_extent, [](Chain& c) { c.slice_channels(3, 13); });
  table.add("slice channels + add", wide_extent, [](Chain& c) { c.slice_channels(8, 20).add(); });
  table.add("rotate channels", RotateChannels{odd_extent, 2});
  table.add("rotate chunks + add", wide_extent, [](Chain& c) { c.apply(RotateChannels{wide_extent, 24}).add(); });
  table.add("join channels", odd_extent, [](Chain& c) { c.join_channels(8); });
  table.add("join channels + normalize + relu", wide_extent,
            [](Chain& c) { c.join_channels(24).keep().normalize(true).activate(relu, true); });
  table.add("sums + normalize gradient + slice channels + add", vector_extent,
            [](Chain& c) { c.normalize_sums().normalize_gradient().add_slice(8, 40); });
}

void add_convolutions_of_parts(CaseTable& table) {
  const std::pair<std::string, ConvShape> shapes[] = {{"3x3", conv_shape({3, 7, 9, 104}, 40, square(3, 1, 1))},
                                                      {"3x3 stride 2", conv_shape({3, 7, 6, 128}, 24, square(3, 2, 1))},
                                                      {"1x1", conv_shape({3, 7, 9, 64}, 72, square(1))}};
  for (const auto& named : shapes) {
    const ConvShape shape = named.second;
    const Extent first = shape.input.with_channels(24);
    const int more = shape.input.channels - first.channels;
    table.add("join + convolve + moments, " + named.first, first,
              [=](Chain& c) { c.join_channels(more).convolve(shape, false).keep().moments(); });
    table.add("join + weight gradient, " + named.first, first,
              [=](Chain& c) { c.join_channels(more).weight_gradient_of_input(shape); });
    table.add("data gradient + slices, " + named.first, shape.output,
              [=](Chain& c) { c.data_gradient(shape).split(first.channels, shape.window.taps() > 1); });
  }
}

void add_skips(CaseTable& table) {
  const ConvShape halving = conv_shape({3, 7, 10, 40}, 24, square(3, 2, 1)),
                  up = conv_shape(wide_extent, 24, square(2, 2));
  const ConvShape pointwise = conv_shape({3, 9, 7, 64}, 32, square(1));
  table.add("data gradient + spread add + masked gradient + sums", halving.output, [=](Chain& c) {
    c.data_gradient(halving).add_spread(2, 2).activate_gradient(relu, true).keep().normalize_sums();
  });
  table.add("data gradient + unevenly spread add", pointwise.output,
            [=](Chain& c) { c.data_gradient(pointwise).add_spread(2, 3); });
  table.add("convolve + masked gradient + sums", up.input,
            [=](Chain& c) { c.convolve(up, false).activate_gradient(relu, true).keep().normalize_sums(); });
  table.add("kept data gradient + masked gradient + sums", pointwise.output,
            [=](Chain& c) { c.data_gradient(pointwise).keep().activate_gradient(relu, true).keep().normalize_sums(); });
  table.add("data gradient + relu + moments", up.output,
            [=](Chain& c) { c.data_gradient(up).activate(relu, true).keep().moments(); });
  for (const auto& [label, extent] : named_extents) {
    const std::string on = ", " + label;
    const bool masks = extent.channels % 8 == 0;
    const PoolShape pool = pool_shape(PoolKind::max, extent, square(2, 2));
    table.add("normalize + normalize + add + relu" + on, extent,
              [=](Chain& c) { c.normalize(true).add_normalized().activate(relu, masks); });
    table.add("normalize + kept relu + max pool" + on, extent,
              [=](Chain& c) { c.normalize(true).activate(relu, masks).keep().pool(pool.kind, pool.window); });
    table.add("max pool gradient + add + relu gradient + sums + normalize gradient" + on, pool.output, [=](Chain& c) {
      c.pool_gradient(pool).add().activate_gradient(relu, masks).normalize_sums().normalize_gradient();
    });
  }
}

void add_pools(CaseTable& table) {
  const std::pair<std::string, PoolShape> pools[] = {
      {"max pool 2x2, 5 channels", pool_shape(PoolKind::max, odd_extent, square(2, 2))},
      {"max pool 3x3 stride 2, 64 channels", pool_shape(PoolKind::max, wide_extent, square(3, 2, 1))},
      {"max pool of 289 taps", pool_shape(PoolKind::max, {2, 18, 17, 8}, square(17))},
      {"average pool 3x2, 24 channels", pool_shape(PoolKind::average, vector_extent, {3, 2, 2, 1, 1, 1})},
      {"global pool, 64 channels", pool_shape(PoolKind::average, wide_extent, square(8))}};
  for (const auto& named : pools) {
    const PoolShape shape = named.second;
    table.add(named.first, shape.input, [=](Chain& c) { c.pool(shape.kind, shape.window); });
    table.add(named.first + ": gradient", shape.output, [=](Chain& c) { c.pool_gradient(shape); });
  }
}

void add_elementwise(CaseTable& table) {
  const std::pair<std::string, Activation> functions[] = {{"relu", relu},
                                                          {"relu6", relu6},
                                                          {"leaky relu", leaky_relu},
                                                          {"sigmoid", sigmoid},
                                                          {"tanh", Activation::tanh},
                                                          {"silu", silu},
                                                          {"gelu", gelu},
                                                          {"hard sigmoid", hard_sigmoid},
                                                          {"hard swish", hard_swish}};
  for (const auto& named : functions) {
    const Activation function = named.second;
    table.add(named.first, vector_extent, [=](Chain& c) { c.activate(function); });
    table.add(named.first + ": gradient", vector_extent, [=](Chain& c) { c.activate_gradient(function); });
  }
  table.add("masked relu", odd_extent, [](Chain& c) { c.activate(relu, true); });
  table.add("masked relu: gradient", odd_extent, [](Chain& c) { c.activate_gradient(relu, true); });
  table.add("add", odd_extent, [](Chain& c) { c.add(); });
  table.add("add + relu", wide_extent, [](Chain& c) { c.add().activate(relu, true); });
  table.add("multiply", Multiply{odd_extent});
  table.add("dropout", odd_extent, [](Chain& c) { c.dropout(0.3); });
  table.add("relu + dropout + add", vector_extent, [](Chain& c) { c.activate(relu, true).dropout(0.6).add(); });
  table.add("convert to NCHW", odd_extent, [](Chain& c) { c.convert_to_f32(Convert::Order::to_nchw); });
}

void add_resampling(CaseTable& table) {
  const std::pair<std::string, Resampling> modes[] = {{"area", Resampling::area},
                                                      {"nearest", Resampling::nearest},
                                                      {"bilinear", Resampling::bilinear},
                                                      {"aligned bilinear", Resampling::aligned_bilinear}};
  for (const auto& [name, mode] : modes) {
    const ResampleShape shorter_and_wider{mode, odd_extent, {3, 3, 12, 5}};
    table.add(name + " resampling", Resample{shorter_and_wider});
    table.add(name + " resampling: gradient", ResampleGradient{shorter_and_wider});
  }
  const ResampleShape doubling{Resampling::bilinear, vector_extent, {3, 12, 12, 24}};
  table.add("bilinear doubling", Resample{doubling});
  table.add("bilinear doubling: gradient", ResampleGradient{doubling});
}

void add_views(CaseTable& table) {
  const std::pair<std::string, ViewShape> views[] = {
      {"features over images", broadcast_shape({3, 1, 1, 5}, odd_extent)},
      {"one column over images", broadcast_shape({3, 7, 1, 1}, odd_extent)},
      {"one row over samples", broadcast_shape({3, 1, 5, 1}, odd_extent, true)},
      {"positions over samples", broadcast_shape(vector_extent, vector_extent, true)},
      {"rows of pixels over samples", broadcast_shape({3, 1, 6, 24}, vector_extent, true)},
      {"whole chunks", {vector_extent, {3, 3, 4, 16}, {152, {{3, 48}, {4, 144}, {16, 1}}}}},
      {"transposed chunks", {vector_extent, {3, 1, 24, 36}, {0, {{24, 1}, {36, 24}}}}},
      {"transposed slice", {odd_extent, {3, 2, 3, 4}, {31, {{2, 2}, {3, 50}, {4, 5}}}}}};
  for (const auto& [name, shape] : views) {
    table.add("gather " + name, shape.input, [op = Gather{shape}](Chain& c) { c.apply(op); });
    table.add("scatter " + name, Scatter{shape});
  }
}

void add_formulas(CaseTable& table) {
  using enum Formula::Kind;
  const Formula formulas[] = {{affine, -0.7, 0.4}, {power, 3}, {exp}, {erf},         {clamp, -0.5, 1}, {leaky, 0.2},
                              {softplus},          {step},     {log}, {power, -0.5}, {power, 1.7}};
  for (const Formula& formula : formulas) {
    const Pointwise op{formula, odd_extent};
    table.add(op.describe(), op);
  }
  table.add("power: gradient", PointwiseGradient{{power, 3}, odd_extent});
}

void add_chains(CaseTable& table) {
  for (const Extent& extent : {odd_extent, Extent{3, 9, 13, 264}}) {
    const std::string on = ", " + std::to_string(extent.channels) + " channels";
    const Extent features{3, 1, 1, extent.channels};
    const ViewShape gate = broadcast_shape(features, extent), scale = broadcast_shape(features, extent, true);
    const Window image{extent.height, extent.width};
    const DropSamples drop{extent, 0.4};
    table.add("layer scale + drop path + add" + on, extent,
              [=](Chain& c) { c.multiply_view(scale).apply(drop).add(); });
    table.add("drop path + layer scale gradient" + on, extent,
              [=](Chain& c) { c.apply(drop).keep().multiply().apply(Scatter{scale}); });
    table.add("normalize + silu + squeeze" + on, extent,
              [=](Chain& c) { c.normalize(true).activate(silu).pool(PoolKind::average, image); });
    table.add("gate gradient" + on, extent, [=](Chain& c) { c.multiply().apply(Scatter{gate}); });
    table.add("squeeze gradient + excite + silu gradient + sums + normalize gradient" + on, features, [=](Chain& c) {
      c.pool_gradient(pool_shape(PoolKind::average, extent, image)).add().multiply_view(gate);
      c.recomputed_gradient(silu).normalize_sums().normalize_gradient();
    });
  }
}

void add_layer_norms(CaseTable& table) {
  for (const Extent& extent : {odd_extent, vector_extent, Extent{3, 1, 19, 200}, Extent{3, 1, 3, 1280}}) {
    const std::string on = ", " + std::to_string(extent.channels) + " channels";
    table.add("layer normalize" + on, LayerNormalize{extent, 1e-5});
    table.add("layer normalize gradient + add" + on, extent, [=](Chain& c) {
      c.apply(LayerNormalizeGradient{extent, 1e-5}).add();
    });
  }
  table.add("layer normalize: gradient", LayerNormalizeGradient{{3, 200, 200, 6}, 1e-5});
}

void add_transformer_ops(CaseTable& table) {
  for (const auto& [tokens, depth] :
       {std::pair{197, 16}, {149, 64}, {64, 32}, {7, 24}, {50, 128}, {70, 36}, {19, 10}}) {
    const Extent extent{2, tokens < 16 ? 3 : 1, tokens, 2 * depth};
    const std::string name = "attend, " + std::to_string(tokens) + " tokens of depth " + std::to_string(depth);
    table.add(name, Attend{extent, 2, 1 / std::sqrt(depth)});
    table.add(name + ": gradient", AttendGradient{extent, 2, 1 / std::sqrt(depth)});
  }
  for (const auto& [tokens, depth] : {std::pair{149, 64}, {37, 10}}) {
    const Extent extent{2, 2, tokens, 3 * depth};
    constexpr ValueId given = new_value;  // Chain::apply makes a value for each operand that is named
    const std::string name = "attend with log sums, " + std::to_string(tokens) + " tokens";
    table.add(name, Attend{extent, 3, 1 / std::sqrt(depth), given, given, given});
    table.add(name + ": gradient", AttendGradient{extent, 3, 1 / std::sqrt(depth), given, given, given, given, given});
  }
  table.add("join + attend", {2, 2, 21, 48}, [](Chain& c) { c.attend_to_parts(2, false); });
  table.add("join + attend gradient + slices", {2, 2, 21, 48}, [](Chain& c) { c.attend_to_parts(3, true); });
  table.add("attend", Attend{{3, 2, 7, 15}, 3, 0.4});
  table.add("attend: gradient", AttendGradient{{3, 2, 7, 15}, 3, 0.4});
  table.add("drop samples", DropSamples{{9, 2, 3, 5}, 0.4});
  table.add("deep matmul", MatMul{{2, 1, 17, 9}, 300});
  for (int flips = 0; flips < 4; ++flips) {
    const MatMul op{{3, 2, 7, 5}, 6, flips % 2 == 1, flips / 2 == 1};
    table.add(op.describe(), op);
    const MatMul large{{2, 2, 70, 75}, 21, op.flip_a, op.flip_b};
    table.add(large.describe(), large);
    const MatMul window{{2, 3, 49, 32}, flips < 2 ? 49 : 136, op.flip_a, op.flip_b};
    table.add(window.describe(), window);
  }
}

void add_losses(CaseTable& table) {
  table.add("softmax", odd_extent, [](Chain& c) { c.softmax(); });
  table.add("softmax: gradient", odd_extent, [](Chain& c) { c.softmax_gradient(); });
  for (const int length : {49, 144, 198, 580}) {
    table.add("softmax and gradient, rows of " + std::to_string(length), {3, 2, 7, length},
              [](Chain& c) { c.softmax().keep().softmax_gradient(); });
  }
  table.add("cross-entropy, 10 classes", {70, 1, 1, 10}, [](Chain& c) { c.cross_entropy(0); });
  table.add("cross-entropy, 1000 classes", {9, 1, 1, 1000}, [](Chain& c) { c.cross_entropy(0.1); });
  table.add("cross-entropy, 517 classes", {5, 1, 1, 517}, [](Chain& c) { c.cross_entropy(0); });
  const ConvShape head = conv_shape({70, 1, 1, 24}, 10, square(1)),
                  wide_head = conv_shape({150, 1, 1, 8}, 16, square(1));
  table.add("cross-entropy + dense gradients + masked gradient", head.output, [=](Chain& c) {
    c.cross_entropy(0.1).weight_gradient(head, true).data_gradient(head).activate_gradient(relu, true);
  });
  table.add("cross-entropy + dense gradients", wide_head.output,
            [=](Chain& c) { c.cross_entropy(0).weight_gradient(wide_head, false).data_gradient(wide_head); });
  table.add("squared error", {5, 1, 1, 3}, [](Chain& c) { c.squared_error(); });
  table.add("absolute error", HuberError{{5, 1, 1, 3}, 0});
  table.add("Huber error of images", HuberError{odd_extent, 1.5});
  const std::vector<double> weights{0.5, 2, 0, 3, 1};
  table.add("weighted cross-entropy", WeightedCrossEntropy{{70, 1, 1, 5}, 0.1, 0, weights});
  table.add("cross-entropy of pixels", WeightedCrossEntropy{vector_extent, 0, 0, {}});
  table.add("weighted cross-entropy of pixels", WeightedCrossEntropy{odd_extent, 0.1, 0, weights});
  table.add("cross-entropy of many pixels", WeightedCrossEntropy{{3, 300, 301, 2}, 0, 0, {}});
  table.add("weighted cross-entropy of pixels + Dice", WeightedCrossEntropy{odd_extent, 0.1, 0.7, weights});
  table.add("focal loss", WeightedCrossEntropy{{70, 1, 1, 5}, 0.1, 0, weights, 1.5});
  table.add("binary focal loss", BinaryCrossEntropy{{70, 1, 1, 5}, 0, weights, 1.5});
  table.add("binary cross-entropy", BinaryCrossEntropy{{70, 1, 1, 5}, 0, weights});
  table.add("binary cross-entropy of pixels + Dice", BinaryCrossEntropy{odd_extent, 0.7, weights});
  table.add("pixel scores", ScorePixels{vector_extent, false});
  table.add("binary pixel scores", ScorePixels{odd_extent.with_channels(1), true});
}

}  // namespace

const std::vector<OpCase>& op_cases() {
  static const std::vector<OpCase> rows = [] {
    CaseTable table;
    add_convolutions(table);
    add_convolution_runs(table);
    add_normalization_runs(table);
    add_group_norms(table);
    add_joins(table);
    add_convolutions_of_parts(table);
    add_skips(table);
    add_pools(table);
    add_elementwise(table);
    add_resampling(table);
    add_views(table);
    add_formulas(table);
    add_chains(table);
    add_layer_norms(table);
    add_transformer_ops(table);
    add_losses(table);
    return std::move(table.rows);
  }();
  return rows;
}

}  // namespace convoy::backends
