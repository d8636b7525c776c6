#include "core/plan/gradcheck/gradcheck.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/base/random.hpp"
#include "core/ir/step_state.hpp"
#include "core/plan/host_values.hpp"

namespace convoy::gradcheck {
namespace {

// With two, a batch norm of features would give only 1 and -1.
constexpr int batch_samples = 3;

struct Limits {
  double tolerance;
  // Rounding in the loss hides a slope below this share of it, as that of a bias before a batch norm.
  double least_slope;
  // Tried in turn: the loss's curvature spoils too long a step, and rounding too short a one.
  std::array<double, 6> steps;
};

constexpr Limits limits_of(base::DType type) {
  if (type == base::DType::f64) return {1e-5, 1e-5, {1e-5, 1e-3, 1e-6, 1e-4, 1e-8, 1e-2}};
  return {1e-2, 1e-2, {1e-2, 1e-1, 3e-3, 3e-2, 1e-3, 1e-4}};
}

enum class Draw : uint64_t { weight_noise, batch, direction };

base::Random stream_of(uint64_t seed, Draw draw, uint64_t index = 0) {
  return {seed, base::RandomUse::synthetic, {static_cast<uint64_t>(draw), index}};
}

template <typename Real>
std::vector<Real> normal_values(base::Random& random, int64_t count) {
  std::vector<Real> values(count);
  for (Real& value : values) value = static_cast<Real>(random.normal());
  return values;
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

std::vector<double> of_unit_length(std::vector<double> values) {
  const double length = std::sqrt(dot(values, values));
  for (double& value : values) value /= length;
  return values;
}

base::NamedTensors with_noise(base::NamedTensors weights, const ir::Graph& graph, uint64_t seed) {
  base::Random random = stream_of(seed, Draw::weight_noise);
  for (const ir::Parameter& parameter : graph.parameters) {
    if (parameter.role == ir::ParameterRole::running_statistic) continue;
    std::vector<float>& values = weights.at(parameter.name).values;
    const bool all_zero = std::ranges::all_of(values, [](float value) { return value == 0; });
    if (parameter.role == ir::ParameterRole::weight && !all_zero) continue;
    for (float& value : values) value += static_cast<float>(0.1 * random.normal());
  }
  return weights;
}

plan::DeviceParameters parameters_for(const ir::Graph& graph, const runtime::Device& device) {
  const plan::LayoutLimits limits{32 << 20, device.abilities().sub_buffer_alignment, device.abilities().max_allocation};
  return plan::allocate_parameters(device, plan::lay_out_parameters(graph, limits), graph.storage_type);
}

plan::Executable compile_plain(const ir::Graph& graph, const runtime::Device& device,
                               const plan::DeviceParameters& parameters) {
  return plan::Executable::compile(graph, device, parameters, {.fuse = false, .plain_only = true});
}

}  // namespace

ir::Graph graph_for(const layers::Network& network, const config::LossSpec& loss, const runtime::Abilities& device) {
  return layers::training_graph(network, loss, {batch_samples, device.fp64 ? base::DType::f64 : base::DType::f32});
}

double tolerance(base::DType type) { return limits_of(type).tolerance; }

Checker::Checker(ir::Graph graph, const base::NamedTensors& weights, const runtime::Device& device, uint64_t seed)
    : graphs_(hold_kinks(std::move(graph))),
      seed_(seed),
      queue_(device.make_queue()),
      parameters_(parameters_for(graphs_.original, device)),
      held_(compile_plain(graphs_.held, device, parameters_)) {
  plan::clear_gradients(queue_, parameters_);
  plan::upload_weights(queue_, parameters_, with_noise(weights, graphs_.original, seed));
  const plan::Executable original = compile_plain(graphs_.original, device, parameters_);
  find_gradients(original);
  anchor_kinks(original);
}

void Checker::find_gradients(const plan::Executable& original) {
  write_batch(original);
  loss_ = run(original);
  if (!std::isfinite(loss_))
    throw base::RunError("the loss on a random batch is not finite; check the model's weights");
  gradients_.resize(graphs_.original.parameters.size());
  for (const int parameter : trainable_parameters()) {
    const plan::ParameterLayout::Place place = parameters_.layout.places[parameter];
    gradients_[parameter] =
        read(from(parameters_.buckets[place.bucket].gradient, place), graphs_.original.parameters[parameter].count());
  }
}

void Checker::anchor_kinks(const plan::Executable& original) const {
  write_batch(held_);
  for (const auto& [from, to] : graphs_.anchors) {
    queue_.copy(original.buffer(from), held_.buffer(to), graphs_.held.values[to].bytes());
  }
  const double held_loss = run(held_);
  if (std::abs(held_loss - loss_) <= 0.01 * tolerance(graphs_.held.storage_type) * std::max(loss_, 1.0)) return;
  throw base::RunError(
      fmt::format("two ways to run the forward pass give the losses {} and {}, so an activation or pooling kernel is "
                  "wrong; run convoy devices --self-test",
                  loss_, held_loss));
}

std::vector<int> Checker::trainable_parameters() const {
  std::vector<int> indices;
  for (int index = 0; index < std::ssize(graphs_.original.parameters); ++index) {
    const ir::Parameter& parameter = graphs_.original.parameters[index];
    const bool has_gradient = !parameters_.layout.buckets[parameters_.layout.places[index].bucket].frozen;
    if (has_gradient && parameter.role != ir::ParameterRole::running_statistic) indices.push_back(index);
  }
  return indices;
}

Row Checker::check(int parameter) const {
  const Reals& gradient = gradients_[parameter];
  const double length = std::sqrt(dot(gradient, gradient));
  base::Random random = stream_of(seed_, Draw::direction, parameter);
  const Reals anywhere = of_unit_length(normal_values<double>(random, std::ssize(gradient)));
  // A random direction can be nearly level by chance, so its error is measured against a typical one's slope.
  Row row = compare(parameter, anywhere, length / std::sqrt(static_cast<double>(gradient.size())));
  if (!row.passed || length == 0) return row;
  const Row steepest = compare(parameter, of_unit_length(gradient), length);
  return steepest.relative_error <= row.relative_error ? row : steepest;
}

Row Checker::compare(int parameter, const Reals& direction, double usual_slope) const {
  const Limits limits = limits_of(graphs_.held.storage_type);
  const ir::Parameter& declared = graphs_.held.parameters[parameter];
  const plan::ParameterLayout::Place place = parameters_.layout.places[parameter];
  const Reals start = read(from(parameters_.buckets[place.bucket].master, place), declared.count());
  Row row{declared.name, declared.shape, dot(gradients_[parameter], direction), NAN, NAN};
  for (const double step : limits.steps) {
    const double numeric = numeric_slope(parameter, start, direction, step);
    const double scale = std::max({usual_slope, std::abs(numeric), limits.least_slope * std::max(loss_, 1.0)});
    const double error = std::abs(row.analytic - numeric) / scale;
    if (std::isnan(row.relative_error) || error < row.relative_error) {
      row.numeric = numeric;
      row.relative_error = error;
    }
    row.passed = row.relative_error < limits.tolerance;
    if (row.relative_error < limits.tolerance / 10) break;
  }
  return row;
}

double Checker::numeric_slope(int parameter, const Reals& start, const Reals& direction, double step) const {
  const plan::ParameterLayout::Place place = parameters_.layout.places[parameter];
  const runtime::Buffer master = from(parameters_.buckets[place.bucket].master, place);
  const auto loss_at = [&](double distance) {
    Reals moved = start;
    for (size_t index = 0; index < moved.size(); ++index) moved[index] += distance * direction[index];
    write(master, moved);
    return run(held_);
  };
  const double ahead = loss_at(step), behind = loss_at(-step);
  write(master, start);
  return (ahead - behind) / (2 * step);
}

void Checker::write_batch(const plan::Executable& plan) const {
  const ir::Graph& graph = graphs_.original;
  const ir::StepState state{.random_key = seed_, .live = graph.samples, .batch_samples = graph.samples};
  queue_.write_and_wait(plan.buffer(graph.state), 0, std::as_bytes(std::span(&state, 1)));
  base::Random random = stream_of(seed_, Draw::batch);
  write(plan.buffer(graph.images), normal_values<double>(random, graph.values[graph.images].count));
  const ir::Op& loss = graph.ops[graph.first_backward_op];
  const int classes = operands_of(loss).front().extent.channels;
  if (graph.values[graph.labels].type == base::DType::i32) {
    std::vector<ir::Label> labels(graph.samples);
    for (ir::Label& label : labels) label.first = label.second = static_cast<int32_t>(random.below(classes));
    return queue_.write_and_wait(plan.buffer(graph.labels), 0, std::as_bytes(std::span(labels)));
  }
  std::vector<float> targets = normal_values<float>(random, graph.values[graph.labels].count);
  for (float& target : targets) {
    if (loss.as<ir::BinaryCrossEntropy>() != nullptr) target = static_cast<float>(random.uniform());
    if (loss.as<ir::WeightedCrossEntropy>() != nullptr) target = static_cast<float>(random.below(classes + 1)) - 1;
  }
  queue_.write_and_wait(plan.buffer(graph.labels), 0, std::as_bytes(std::span(targets)));
}

double Checker::run(const plan::Executable& plan) const {
  plan.enqueue_all(queue_);
  const plan::ParameterLayout::Place totals = parameters_.layout.totals;
  return read(from(parameters_.buckets[totals.bucket].gradient, totals), ir::total_count)[ir::total_loss] /
         graphs_.held.samples;
}

runtime::Buffer Checker::from(const runtime::Buffer& bucket, plan::ParameterLayout::Place place) const {
  const size_t start = place.offset * base::size_of(graphs_.held.storage_type);
  return bucket.slice(start, bucket.size() - start);
}

Checker::Reals Checker::read(const runtime::Buffer& buffer, int64_t count) const {
  return plan::read_as<double>(queue_, buffer, graphs_.held.storage_type, count);
}

void Checker::write(const runtime::Buffer& buffer, const Reals& values) const {
  plan::write_as<double>(queue_, buffer, graphs_.held.storage_type, values);
}

}  // namespace convoy::gradcheck
