#include "core/ir/ops/loss.hpp"

#include <fmt/core.h>

#include <numeric>

#include "core/ir/plain.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::ir {
namespace {

Extent rows_of(int samples, int columns) { return {.samples = samples, .channels = columns}; }

Operand labels_in(const ValueId& labels, int samples) {
  return in(labels, rows_of(samples, sizeof(Label) / sizeof(int32_t)), Content::labels);
}

Operand totals_out(const ValueId& totals) { return out(totals, int64_t{total_count}, Content::totals); }

Operands elementwise_loss(const Extent& extent, const ValueId& y, const ValueId& targets, const ValueId& dy,
                          const ValueId& totals) {
  return {in(y, extent), in(targets, extent, Content::targets), out(dy, extent), totals_out(totals)};
}

// A team of work-items takes each pixel's channels.
void append_loss(Recipe& recipe, const KernelContext& context, const Extent& extent,
                 const runtime::ProgramSource& source, const char* kernel, const Arguments& first, ValueId totals) {
  const plain::RowTeams teams(context.device, extent.rows(), extent.channels);
  plain::append_with_totals(recipe, context, teams.groups(), totals, [&](const Argument& destination) {
    return teams.launch(source, kernel, first + Arguments{destination, Tensor{context.graph.state}, extent.samples});
  });
}

std::string literal(const KernelContext& context, double value) {
  return fmt::format("{:.17e}{}", value, context.graph.real_type() == base::DType::f64 ? "" : "f");
}

runtime::ProgramSource class_loss_source(const KernelContext& context, bool binary, bool masks,
                                         const std::vector<double>& weights, double focal_gamma = 0) {
  runtime::ProgramSource source = context.source("plain/class_loss.cl");
  source.defines["WEIGHTS"] = weights.empty() ? "1" : weight_list(context, weights);
  if (focal_gamma > 0) source.defines["FOCAL_GAMMA"] = literal(context, focal_gamma);
  return source.define("BINARY", binary).define("MASKS", masks);
}

// Each sample's Overlap for each class; see kernels/plain/class_loss.cl.
Scratch append_overlaps(Recipe& recipe, const KernelContext& context, const Extent& extent,
                        const runtime::ProgramSource& source, ValueId scores, ValueId targets) {
  constexpr int overlap_fields = 3;
  const Tensor state{context.graph.state};
  const int64_t columns = int64_t{extent.samples} * extent.channels;
  const plain::Slicing slicing = plain::slice_rows(extent.pixels(), columns);
  const Scratch log_sums = plain::real_scratch(recipe, context, extent.rows());
  const Scratch partials = plain::real_scratch(recipe, context, slicing.slices * columns * overlap_fields);
  const Scratch overlaps = plain::real_scratch(recipe, context, columns * overlap_fields);
  recipe.add(plain::launch_over(extent.rows(), source, "find_log_sums",
                                {Tensor{scores}, log_sums, state, plain::as_long(extent.pixels()), extent.channels}));
  recipe.add(plain::launch_over(slicing.slices * columns, source, "slice_overlaps",
                                Arguments{Tensor{scores}, Tensor{targets}, log_sums, partials, extent.samples} +
                                    plain::slice_arguments(context, extent, slicing)));
  plain::append_slice_sum(recipe, context, {partials, slicing.slices, columns * overlap_fields, overlaps});
  return overlaps;
}

// CLASS_LOSS_PARAMETERS, up to those that append_loss adds.
Arguments class_loss_arguments(Recipe& recipe, const KernelContext& context, const Extent& extent,
                               const runtime::ProgramSource& source, double dice, ValueId scores, ValueId targets,
                               ValueId dscores) {
  const Argument overlaps =
      dice > 0 ? Argument{append_overlaps(recipe, context, extent, source, scores, targets)} : Tensor{};
  return {Tensor{scores},  Tensor{targets},
          overlaps,        plain::as_real(context, dice),
          Tensor{dscores}, plain::as_long(extent.pixels())};
}

}  // namespace

Operands CrossEntropy::operands() const {
  const Extent rows = rows_of(samples, classes);
  return {in(scores, rows), labels_in(labels, samples), out(dscores, rows), totals_out(totals)};
}

std::string CrossEntropy::describe() const { return fmt::format("cross_entropy {}x{}", samples, classes); }

void CrossEntropy::plain(Recipe& recipe, const KernelContext& context) const {
  append_loss(recipe, context, rows_of(samples, classes), context.source("plain/loss.cl"), "cross_entropy",
              {Tensor{scores}, Tensor{labels}, plain::as_real(context, label_smoothing), Tensor{dscores}}, totals);
}

Operands SquaredError::operands() const { return elementwise_loss(rows_of(samples, outputs), y, targets, dy, totals); }

std::string SquaredError::describe() const { return fmt::format("squared_error {}x{}", samples, outputs); }

void SquaredError::plain(Recipe& recipe, const KernelContext& context) const {
  append_loss(recipe, context, rows_of(samples, outputs), context.source("plain/loss.cl"), "squared_error",
              {Tensor{y}, Tensor{targets}, Tensor{dy}}, totals);
}

Operands HuberError::operands() const { return elementwise_loss(extent, y, targets, dy, totals); }

std::string HuberError::describe() const { return "huber_error " + text_of(extent); }

void HuberError::plain(Recipe& recipe, const KernelContext& context) const {
  append_loss(recipe, context, extent, context.source("plain/loss.cl"), "huber_error",
              {Tensor{y}, Tensor{targets}, plain::as_real(context, delta), Tensor{dy}, plain::as_long(extent.pixels())},
              totals);
}

std::string weight_list(const KernelContext& context, const std::vector<double>& weights) {
  std::string list;
  for (const double weight : weights) list += literal(context, weight) + ", ";
  return list;
}

std::vector<double> WeightedCrossEntropy::scaled_weights() const {
  std::vector<double> weights = class_weights;
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight *= static_cast<double>(weights.size()) / sum;
  return weights;
}

Operands WeightedCrossEntropy::operands() const {
  return {
      in(scores, extent),
      extent.pixels() > 1 ? in(labels, extent.with_channels(1), Content::targets) : labels_in(labels, extent.samples),
      out(dscores, extent), totals_out(totals)};
}

std::string WeightedCrossEntropy::describe() const {
  return "weighted_cross_entropy " + text_of(extent) + (dice > 0 ? " +dice" : "");
}

void WeightedCrossEntropy::plain(Recipe& recipe, const KernelContext& context) const {
  const runtime::ProgramSource source =
      class_loss_source(context, false, extent.pixels() > 1, scaled_weights(), focal_gamma);
  append_loss(recipe, context, extent, source, "weighted_cross_entropy",
              Arguments{plain::as_real(context, label_smoothing)} +
                  class_loss_arguments(recipe, context, extent, source, dice, scores, labels, dscores),
              totals);
}

Operands BinaryCrossEntropy::operands() const { return elementwise_loss(extent, scores, targets, dscores, totals); }

std::string BinaryCrossEntropy::describe() const {
  return "binary_cross_entropy " + text_of(extent) + (dice > 0 ? " +dice" : "");
}

void BinaryCrossEntropy::plain(Recipe& recipe, const KernelContext& context) const {
  const runtime::ProgramSource source = class_loss_source(context, true, true, pos_weight, focal_gamma);
  append_loss(recipe, context, extent, source, "binary_cross_entropy",
              class_loss_arguments(recipe, context, extent, source, dice, scores, targets, dscores), totals);
}

Operands ScorePixels::operands() const {
  return {in(scores, extent), in(masks, extent.with_channels(1), Content::targets),
          out(verdicts, extent.with_channels(sizeof(PixelVerdict) / sizeof(float)), Content::targets)};
}

std::string ScorePixels::describe() const { return "score_pixels " + text_of(extent); }

void ScorePixels::plain(Recipe& recipe, const KernelContext& context) const {
  recipe.add(plain::launch_over(extent.rows(), class_loss_source(context, binary, true, {}), "score_pixels",
                                {Tensor{scores}, Tensor{masks}, Tensor{verdicts}, Tensor{context.graph.state},
                                 plain::as_long(extent.pixels()), extent.channels}));
}

}  // namespace convoy::ir
