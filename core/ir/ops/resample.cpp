#include "core/ir/ops/resample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

std::string resample_text(std::string_view suffix, const ResampleShape& s) {
  constexpr const char* modes[] = {"area", "nearest", "bilinear", "aligned_bilinear"};
  return fmt::format("{}_resample{} {} -> {}x{}", modes[static_cast<int>(s.mode)], suffix, text_of(s.input),
                     s.output.height, s.output.width);
}

KernelLaunch resample_launch(const KernelContext& context, const ResampleShape& s, int64_t count, const char* kernel,
                             const Arguments& memory) {
  return plain::launch_over(count, context.source("plain/resample.cl").define("MODE", static_cast<int>(s.mode)), kernel,
                            memory + Arguments{plain::as_long(count), s.input.height, s.input.width, s.output.height,
                                               s.output.width, s.input.channels});
}

}  // namespace

double resampling_weight(Resampling mode, int64_t from, int64_t inputs, int64_t to, int64_t outputs) {
  const int64_t first = to * inputs / outputs, end = base::ceil_div((to + 1) * inputs, outputs);
  if (mode == Resampling::nearest) return from == first ? 1 : 0;
  if (mode == Resampling::area) return from >= first && from < end ? 1 / static_cast<double>(end - first) : 0;
  const auto i = static_cast<double>(to), m = static_cast<double>(inputs), n = static_cast<double>(outputs);
  const double place = mode == Resampling::bilinear ? (i + 0.5) * m / n - 0.5 : i * (m - 1) / std::max(n - 1, 1.0);
  return std::max(0.0, 1 - std::abs(std::clamp(place, 0.0, m - 1) - static_cast<double>(from)));
}

std::string Resample::describe() const { return resample_text("", shape); }

void Resample::backward(Backward& pass, ValueId dy) { pass.give(x, ResampleGradient{shape, dy}); }

void Resample::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(resample_launch(context, shape, shape.output.count(), "resample", {Tensor{x}, Tensor{y}}));
}

std::string ResampleGradient::describe() const { return resample_text("_gradient", shape); }

void ResampleGradient::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(resample_launch(context, shape, shape.input.count(), "resample_gradient", {Tensor{dy}, Tensor{dx}}));
}

}  // namespace convoy::ir
