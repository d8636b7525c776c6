#include "core/ir/ops/pointwise.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/ir/backward.hpp"
#include "core/ir/plain.hpp"

namespace convoy::ir {
namespace {

std::string formula_text(std::string_view suffix, const Formula& formula, const Extent& extent) {
  constexpr const char* names[] = {"affine", "power", "exp", "log", "erf", "clamp", "leaky", "softplus", "step"};
  return fmt::format("{}{} {} with {:g},{:g}", names[static_cast<int>(formula.kind)], suffix, text_of(extent),
                     formula.a, formula.b);
}

KernelLaunch formula_launch(const KernelContext& context, const Formula& formula, int64_t count, const char* kernel,
                            const Arguments& memory) {
  return plain::launch_over(count, context.source("plain/pointwise.cl").define("KIND", static_cast<int>(formula.kind)),
                            kernel,
                            memory + Arguments{plain::as_long(count), plain::as_real(context, formula.a),
                                               plain::as_real(context, formula.b)});
}

}  // namespace

std::string Pointwise::describe() const { return formula_text("", formula, extent); }

void Pointwise::backward(Backward& pass, ValueId dy) {
  // A constant slope needs no x, whose memory is then free for others.
  if (formula.kind == Formula::Kind::affine) return pass.give(x, Pointwise{{.a = formula.a}, extent, dy});
  pass.give(x, PointwiseGradient{formula, extent, dy, x});
}

void Pointwise::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(formula_launch(context, formula, extent.count(), "apply_formula", {Tensor{x}, Tensor{y}}));
}

std::string PointwiseGradient::describe() const { return formula_text("_gradient", formula, extent); }

void PointwiseGradient::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(formula_launch(context, formula, extent.count(), "formula_gradient", {Tensor{dy}, Tensor{x}, Tensor{dx}}));
}

bool needs_positive_input(const Op& op) {
  const auto* gradient = op.as<PointwiseGradient>();
  const Formula f = gradient ? gradient->formula : op.as<Pointwise>() ? op.as<Pointwise>()->formula : Formula{};
  return f.kind == Formula::Kind::log || (f.kind == Formula::Kind::power && (f.a < 0 || f.a != std::floor(f.a)));
}

}  // namespace convoy::ir
