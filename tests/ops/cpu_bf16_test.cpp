// bf16 on a CPU, on shapes that cross the edges of squares, chunks and blocks.

#include <gmock/gmock.h>

#include "core/backends/cases.hpp"
#include "core/backends/cases/chain.hpp"
#include "core/backends/check/trial.hpp"
#include "core/plan/selection.hpp"
#include "tests/support/device.hpp"

namespace convoy::testing {
namespace {

using backends::cases::Chain;
using backends::cases::conv_shape;
using backends::cases::square;

// By the prefix of the variants' names.
class CpuBf16 : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    using enum runtime::CpuInstruction;
    if (target_.device.kind != runtime::DeviceKind::cpu) GTEST_SKIP() << "needs a CPU device";
    auto& instructions = target_.device.cpu_instructions;
    const std::map<std::string, runtime::CpuInstruction> needs{{"cpu_amx", amx}, {"cpu_bf16", avx512_bf16}};
    if (needs.contains(GetParam())) {
      if (!instructions.contains(needs.at(GetParam()))) GTEST_SKIP() << "the CPU lacks the instruction";
      instructions = {needs.at(GetParam())};
    } else if (GetParam() == "cpu_emulated_amx") {
      instructions = {emulated_amx};
    } else {
      instructions.clear();
    }
    target_.device.vendor.clear();
  }

  void expect_like_plain(const Chain& chain) const {
    const ir::Graph graph = chain.graph();
    const backends::Sites sites(graph, target_);
    const plan::Selection selection = plan::select(sites, {.variants = plan::variants_for(target_)});
    ASSERT_EQ(selection.size(), 1U) << describe(graph);
    EXPECT_THAT(std::string(selection[0].variant->name), ::testing::StartsWith(GetParam()));
    EXPECT_EQ(backends::check_recipes(test_device(), sites, selection[0].range, {&selection[0].recipe, 1}).fault, "");
  }

  static Chain chain_of(const ir::Extent& input) { return {base::DType::bf16, input}; }

  void expect_passes_like_plain(const ir::ConvShape& shape) const {
    expect_like_plain(chain_of(shape.input).convolve(shape, true).add().activate(ir::Activation::relu));
    expect_like_plain(chain_of(shape.output).data_gradient(shape).add().activate_gradient(ir::Activation::relu));
    expect_like_plain(chain_of(shape.output).weight_gradient(shape, true));
  }

  backends::Target target_{.device = test_device().abilities(), .conv_algorithm = config::ConvAlgorithm::implicit_gemm};
};

TEST_P(CpuBf16, ManyChannels) {
  expect_passes_like_plain(conv_shape({2, 3, 4, 133}, 141, square(3, 1, 1)));
  expect_passes_like_plain(conv_shape({7, 1, 1, 640}, 288, square(1)));
}

TEST_P(CpuBf16, ManyPixels) {
  const ir::ConvShape stem = conv_shape({3, 41, 39, 3}, 20, square(7, 2, 3));
  expect_passes_like_plain(stem);
  expect_passes_like_plain(conv_shape({3, 21, 19, 32}, 32, square(1)));
  expect_like_plain(chain_of(stem.input).convolve(stem, true).keep().moments());
  expect_like_plain(chain_of(stem.input).convolve(stem, true).pool(ir::PoolKind::max, square(2, 2)));
}

TEST_P(CpuBf16, AnyStrideAndDilation) {
  expect_passes_like_plain(conv_shape({2, 14, 15, 17}, 5, {4, 3, 4, 3, 3, 0, 2, 3}));
  expect_passes_like_plain(conv_shape({2, 11, 2, 2}, 3, {2, 2, 5, 3, 0, 3}));
  expect_passes_like_plain(conv_shape({2, 9, 9, 64}, 64, square(3, 2, 1)));
}

TEST_P(CpuBf16, TheCaseTable) {
  int checked = 0;
  for (const backends::OpCase& op_case : backends::op_cases()) {
    const ir::Graph graph = op_case.graph(base::DType::bf16);
    const backends::Sites sites(graph, target_);
    for (const plan::Choice& choice : plan::select(sites, {.variants = plan::variants_for(target_)})) {
      if (choice.variant == nullptr || !choice.variant->name.starts_with(GetParam())) continue;
      EXPECT_EQ(backends::check_recipes(test_device(), sites, choice.range, {&choice.recipe, 1}).fault, "")
          << op_case.name;
      ++checked;
    }
  }
  EXPECT_GT(checked, 20);
}

INSTANTIATE_TEST_SUITE_P(Products, CpuBf16, ::testing::Values("cpu_amx", "cpu_emulated_amx", "cpu_bf16", "cpu"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace convoy::testing
