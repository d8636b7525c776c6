#include "tests/ops/random_cases.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/backends/cases/chain.hpp"
#include "core/base/random.hpp"

namespace convoy::testing {
namespace {

using namespace backends;
using cases::Chain;

class Dice {
 public:
  Dice(uint64_t seed, uint64_t use) : random_(seed, base::RandomUse::synthetic, {use}) {}

  int between(int low, int high) { return low + static_cast<int>(random_.below(high - low + 1)); }
  int one_of(std::initializer_list<int> choices) { return choices.begin()[random_.below(choices.size())]; }
  bool coin() { return between(0, 1) == 1; }
  Activation activation() { return static_cast<Activation>(one_of({0, 0, 0, 1, 2, 3, 4, 5, 6})); }

  // An image that the window fits.
  Extent extent_for(const Window& window, int channels) {
    return {between(1, 4), (window.height - 1) * window.dilation_h + between(1, 8),
            (window.width - 1) * window.dilation_w + between(1, 8), channels};
  }

 private:
  base::Random random_;
};

OpCase seeded_case(const std::string& name, uint64_t seed, const Extent& input, std::function<void(Chain&)> steps) {
  return cases::chain_case(name + ", seed " + std::to_string(seed), input, std::move(steps));
}

}  // namespace

ConvShape random_conv_shape(uint64_t seed) {
  Dice dice(seed, 0);
  Window window{dice.between(1, 4), dice.between(1, 4), dice.one_of({1, 2, 3}), dice.one_of({1, 2, 3}),
                dice.between(0, 3), dice.between(0, 3), dice.one_of({1, 1, 2}), dice.one_of({1, 1, 3})};
  int groups = dice.one_of({1, 1, 2, 3});
  int depth = dice.one_of({1, 3, 4, 8, 12}), filters = dice.one_of({1, 2, 4, 8, 17});
  // A third of the seeds suit the depthwise kernels, and a third suit Winograd.
  if (seed % 3 == 1) {
    groups = dice.one_of({3, 4, 8, 24});
    depth = filters = 1;
  } else if (seed % 3 == 2) {
    groups = 1;
    depth = dice.one_of({4, 5, 8, 12});
    window = {3, 3, 1, 1, window.pad_top, window.pad_left};
  }
  return cases::conv_shape(dice.extent_for(window, groups * depth), groups * filters, window, groups);
}

std::vector<OpCase> random_convolution_cases(uint64_t seed) {
  const ConvShape shape = random_conv_shape(seed);
  Dice dice(seed, 1);
  const bool bias = dice.coin(), adds = dice.coin(), activates = dice.coin(), moments = dice.coin();
  const Activation function = dice.activation();
  const bool mask = function <= Activation::relu6 && dice.coin();
  const auto forward = [=](Chain& chain) {
    chain.convolve(shape, bias);
    if (adds) chain.add();
    if (activates) chain.activate(function, mask);
    if (moments) chain.keep().moments();
  };
  const auto backward = [=](Chain& chain) {
    chain.data_gradient(shape);
    if (adds) chain.add();
    if (activates) chain.activate_gradient(function, mask);
  };
  return {seeded_case("forward", seed, shape.input, forward),
          seeded_case("data gradient", seed, shape.output, backward),
          seeded_case("weight gradient", seed, shape.output, [=](Chain& c) { c.weight_gradient(shape, bias); })};
}

std::vector<OpCase> random_other_cases(uint64_t seed) {
  Dice dice(seed, 2);
  Window window{dice.between(1, 4), dice.between(1, 4), dice.between(1, 3), dice.between(1, 3)};
  window.pad_top = dice.between(0, window.height / 2);
  window.pad_left = dice.between(0, window.width / 2);
  const int groups = dice.between(1, 3);
  const Extent extent = dice.extent_for(window, groups * dice.one_of({1, 5, 8, 16}));
  const Extent features{dice.between(1, 150), 1, 1, dice.one_of({1, 2, 10, 300})};
  const PoolKind kind = dice.coin() ? PoolKind::max : PoolKind::average;
  const PoolShape pool = cases::pool_shape(kind, extent, window);
  return {seeded_case("pool", seed, extent, [=](Chain& c) { c.pool(kind, window); }),
          seeded_case("batch norm", seed, extent, [](Chain& c) { c.moments().normalize(true); }),
          seeded_case("batch norm gradient", seed, pool.output,
                      [=](Chain& c) {
                        c.pool_gradient(pool).activate_gradient(Activation::relu).normalize_sums().normalize_gradient();
                      }),
          seeded_case("group norm", seed, extent, [=](Chain& c) { c.group_normalize(groups); }),
          seeded_case("to NHWC", seed, extent, [](Chain& c) { c.convert_to_f32(Convert::Order::to_nhwc); }),
          seeded_case("softmax", seed, features, [](Chain& c) { c.softmax(); }),
          seeded_case("cross-entropy", seed, features, [](Chain& c) { c.cross_entropy(0.1); }),
          seeded_case("squared error", seed, features, [](Chain& c) { c.squared_error(); })};
}

const OpCase& case_named(const std::string& name) {
  const auto found = std::ranges::find(op_cases(), name, &OpCase::name);
  if (found == op_cases().end()) throw std::invalid_argument("no op case is named " + name);
  return *found;
}

}  // namespace convoy::testing
