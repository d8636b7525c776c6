#include "parallel/step/inspection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {
namespace {

double sum_of_squares(std::span<const float> values) {
  double sum = 0;
  for (const float value : values) sum += double{value} * value;
  return sum;
}

// What each layer hands to the next: the first output of its last forward op.
std::map<std::string, ir::ValueId> results_of_layers(const ir::Graph& graph) {
  std::map<std::string, ir::ValueId> results;
  for (const ir::Op& op : std::span(graph.ops).first(graph.first_backward_op)) {
    const std::vector<ir::ValueId> outputs = outputs_of(op);
    if (!op.layer.empty() && !outputs.empty()) results[op.layer] = outputs.front();
  }
  return results;
}

}  // namespace

Inspection* Inspection::begin(int64_t step) {
  const config::TrainSpec& train = job_.experiment.train;
  step_ = step;
  wants_norms_ = step > 0 && train.log_norms && step % train.log_every == 0;
  squares_.clear();
  return wants_norms_ || (step > 0 && train.debug) ? this : nullptr;
}

void Inspection::run_segment(const plan::Executable& plan, const runtime::Queue& queue, size_t segment, bool again) {
  const auto results = results_of_layers(plan.graph());
  const ir::Op* const loss = plan.graph().ops.data() + plan.graph().first_backward_op;
  plan.inspect_segment(queue, segment, [&](const ir::Op& op, ir::ValueId value, std::span<const float> values) {
    const auto bad = std::find_if(values.begin(), values.end(), [](float x) { return !std::isfinite(x); });
    // A scaled gradient may overflow, and the update then passes over the step.
    const bool is_scaled = replicas_.precision == config::Precision::fp16 && &op >= loss;
    if (job_.experiment.train.debug && bad != values.end() && !is_scaled) {
      throw base::RunError(fmt::format("step {}: {} is the first to produce {}, in '{}' (train.debug)", step_,
                                       op.layer.empty() ? "the loss" : "layer " + op.layer,
                                       std::isnan(*bad) ? "a NaN" : "an infinity", describe(op)));
    }
    const auto result = results.find(op.layer);
    if (!again && result != results.end() && result->second == value) squares_[op.layer] += sum_of_squares(values);
  });
}

void Inspection::measure_norms() {
  if (!wants_norms_) return;
  StepReport& norms = norms_of_step_[step_];
  std::string mine;
  for (const auto& [layer, squares] : squares_) mine += layer + '\0' + std::string(as_text<double>({&squares, 1}));
  for (const std::string& theirs : job_.communicator->gather_all(mine)) {
    for (size_t at = 0; at < theirs.size();) {
      const std::string layer = theirs.c_str() + at;
      double squares = 0;
      std::memcpy(&squares, &theirs[at + layer.size() + 1], sizeof squares);
      norms.activation_norms[layer] += squares;
      at += layer.size() + 1 + sizeof squares;
    }
  }
  for (const auto& [name, gradient] : replicas_.gradients(replicas_.loss_factor())) {
    norms.gradient_norms[layer_of(name)] += sum_of_squares(gradient.values);
  }
  for (auto& entry : norms.activation_norms) entry.second = std::sqrt(entry.second);
  for (auto& entry : norms.gradient_norms) entry.second = std::sqrt(entry.second);
}

void Inspection::move_norms_to(StepReport& report) {
  auto norms = norms_of_step_.extract(report.step);
  if (!norms) return;
  report.activation_norms = std::move(norms.mapped().activation_norms);
  report.gradient_norms = std::move(norms.mapped().gradient_norms);
}

}  // namespace convoy::parallel
