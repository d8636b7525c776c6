#include "core/plan/optimizer/update.hpp"

#include <algorithm>

#include "core/ir/builder.hpp"
#include "core/ir/ops/convolution.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::plan {
namespace {

bool uses_muon(const TensorOptimizer& tensor) { return tensor.rule.scaling == ir::UpdateRule::muon; }

// Muon's iteration, X <- (a I + b X X' + c (X X')^2) X. A matrix is one sample with a pixel for each row, so that each
// product is a 1x1 convolution and gets a tuned kernel.
ir::ValueId orthogonalized(ir::Builder& builder, ir::ValueId x, const ir::Extent& matrix, int iterations) {
  const ir::Extent square = matrix.with_channels(matrix.width);
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const ir::ValueId gram = builder.apply(ir::Convolve{{matrix, square}, x, x, ir::no_value});
    const ir::ValueId gram_squared = builder.apply(ir::Convolve{{square, square}, gram, gram, ir::no_value});
    const ir::ValueId factor = builder.apply(ir::NewtonSchulzFactor{square, gram, gram_squared});
    x = builder.apply(ir::ConvDataGradient{{matrix, square}, factor, x});
  }
  return x;
}

class UpdatePlanner {
 public:
  UpdatePlanner(const DeviceParameters& parameters, const OptimizerState& optimizer, const UpdateOptions& options)
      : parameters_(parameters), optimizer_(optimizer), options_(options), builder_({.samples = 1}, {}) {
    if (std::ranges::any_of(optimizer.tensors, uses_muon)) builder_.graph.storage_type = options.product_type;
    builder_.enter("optimizer", 0);
  }

  Executable compile(const runtime::Device& device, const runtime::Buffer& step_state) {
    list_buckets(step_state);
    for (const ir::ApplyGradients& apply : applies_)
      builder_.apply(ir::MeasureGradients{apply.step.bucket, optimizer_.others.before});
    builder_.graph.first_backward_op = builder_.graph.ops.size();
    if (optimizer_.norms) measure_directions();
    if (std::ranges::any_of(optimizer_.tensors, uses_muon)) apply_muon(device);
    if (!applies_.empty()) applies_.back().outcomes = value_of(optimizer_.outcomes);
    for (const ir::ApplyGradients& apply : applies_) builder_.apply(apply);
    if (options_.average != nullptr) move_averages();

    // All replicas must choose the same kernels, whatever their hosts have tuned.
    PlanOptions plan = options_.plan;
    plan.deterministic = true;
    plan.conv_algorithm = config::ConvAlgorithm::automatic;
    return Executable::compile(builder_.graph, device, {}, plan, buffers_);
  }

 private:
  ir::ValueId value_of(const runtime::Buffer& buffer) {
    if (!buffer) return ir::no_value;
    const auto bytes = static_cast<int64_t>(buffer.size());
    return buffers_.emplace(builder_.graph.add({base::DType::u8, bytes, ir::Storage::external}), buffer).first->first;
  }

  void list_buckets(const runtime::Buffer& step_state) {
    const ParameterLayout& layout = parameters_.layout;
    const std::vector<int32_t>& first_tiles = optimizer_.first_tiles;
    const ir::ValueId tiles = value_of(optimizer_.tiles), partials = value_of(optimizer_.partials),
                      progress = value_of(optimizer_.progress), state = value_of(step_state),
                      rules = value_of(optimizer_.rules), norms = value_of(optimizer_.norms);
    const int32_t all_partials = optimizer_.others.before + first_tiles.back() + optimizer_.others.after;
    for (size_t i = 0; i + 1 < first_tiles.size(); ++i) {
      const DeviceParameters::Bucket& own = parameters_.buckets[i];
      const auto slot = [&](size_t index) {
        return index < optimizer_.slots.size() ? value_of(optimizer_.slots[index].buckets[i]) : ir::no_value;
      };
      const ir::UpdateStep step{.bucket = {layout.buckets[i].count, first_tiles[i], first_tiles[i + 1], tiles,
                                           value_of(own.gradient), partials, progress},
                                .partial_count = all_partials,
                                .clip_norm = optimizer_.spec.clip_norm,
                                .weights = value_of(own.master),
                                .slots = {slot(0), slot(1)},
                                .totals_offset = layout.totals.offset,
                                .state = state,
                                .rules = rules,
                                .norms = norms,
                                .in_f16 = parameters_.storage_type == base::DType::f16};
      applies_.push_back({step, ir::plain_rule(optimizer_.spec), options_.on_non_finite, value_of(own.rounded_copy)});
    }
    for (ir::ApplyGradients& apply : applies_)
      apply.step.last_gradients = applies_[layout.totals.bucket].step.bucket.gradients;
  }

  void measure_directions() {
    const ir::ValueId squares = builder_.reals(int64_t{2} * optimizer_.first_tiles.back());
    for (const ir::ApplyGradients& apply : applies_) builder_.apply(ir::MeasureDirections{apply.step, squares});
    const ir::UpdateStep& any = applies_.front().step;
    builder_.apply(ir::SumNorms{static_cast<int32_t>(optimizer_.tensors.size()), any.rules, squares, any.norms});
  }

  void apply_muon(const runtime::Device& device) {
    // The products have one sample, whatever the last micro-batch had.
    const ir::StepState one_sample{.live = 1};
    const runtime::Buffer state = device.allocate(sizeof one_sample);
    device.make_queue().write_and_wait(state, 0, std::as_bytes(std::span(&one_sample, 1)));
    builder_.graph.state = value_of(state);
    for (const TensorOptimizer& tensor : optimizer_.tensors) {
      if (!uses_muon(tensor)) continue;
      const ir::UpdateRule& rule = tensor.rule;
      ir::ApplyGradients apply = *std::ranges::find_if(
          applies_, [&](const ir::ApplyGradients& whole) { return whole.step.bucket.end_tile > rule.first_tile; });
      apply.step.bucket.first_tile = rule.first_tile;
      apply.step.bucket.end_tile = rule.end_tile;
      const ir::Extent matrix{1, 1, std::min(rule.rows, rule.columns), std::max(rule.rows, rule.columns)};
      const ir::ValueId direction = builder_.apply(ir::LoadMatrix{apply.step, matrix});
      apply.matrix = orthogonalized(builder_, direction, matrix, tensor.ns_steps);
      builder_.apply(apply);
    }
  }

  void move_averages() {
    for (size_t i = 0; i < applies_.size(); ++i) {
      const ir::UpdateStep& step = applies_[i].step;
      const DeviceParameters::Bucket& average = options_.average->buckets[i];
      builder_.apply(ir::MoveAverages{step.bucket.count, options_.average_decay, step.weights, step.bucket.progress,
                                      value_of(average.master), value_of(average.rounded_copy), step.in_f16});
    }
  }

  const DeviceParameters& parameters_;
  const OptimizerState& optimizer_;
  const UpdateOptions& options_;
  ir::Builder builder_;
  ExternalBuffers buffers_;
  std::vector<ir::ApplyGradients> applies_;  // by bucket
};

}  // namespace

Executable compile_update(const runtime::Device& device, const DeviceParameters& parameters,
                          const OptimizerState& optimizer, const runtime::Buffer& step_state,
                          const UpdateOptions& options) {
  if (parameters.storage_type == base::DType::f64) throw base::RunError("the optimizer needs f32 master weights");
  return UpdatePlanner(parameters, optimizer, options).compile(device, step_state);
}

// Muon takes one tensor at a time: two matrices and a kernel's packed copy of one, and three squares.
uint64_t update_bytes(std::span<const ir::Parameter> parameters, const config::OptimizerSpec& optimizer) {
  const TensorOptimizers tensors = tensor_optimizers(optimizer, parameters);
  uint64_t most = 0;
  for (const ir::Parameter& parameter : parameters) {
    const TensorOptimizer& tensor = tensors.at(parameter.name);
    if (parameter.frozen || !uses_muon(tensor)) continue;
    const uint64_t side = std::min(tensor.rule.rows, tensor.rule.columns);
    most = std::max<uint64_t>(most, 3 * (parameter.count() + side * side) * sizeof(float));
  }
  return most;
}

}  // namespace convoy::plan
