#include "core/backends/check/check_kernels.hpp"

#include <algorithm>
#include <cmath>

#include "core/backends/sites.hpp"
#include "core/base/random.hpp"
#include "core/ir/ops/loss.hpp"
#include "core/ir/ops/pointwise.hpp"

namespace convoy::backends {
namespace {

constexpr int32_t bit_type = 6;  // TYPE_BIT in kernels/check/check.cl
constexpr size_t most_check_items = 1 << 17;
constexpr double smallest_scale = 1e-3;  // inputs are near 1, so a result below this is a zero with rounding on it
constexpr double excused_integers = 2;

using ItemResult = std::array<float, 4>;

uint64_t key_of(const Operand& operand) {
  return base::Random(1, base::RandomUse::synthetic, {static_cast<uint64_t>(operand.id)}).key();
}

Extent normalized_extent(const Op& op) { return operands_of(op).front().extent; }

std::vector<double> made_up_moments(int64_t channels, int64_t rows, base::Random& random) {
  std::vector<double> values(3 * channels, static_cast<double>(rows));
  for (int channel = 0; channel < channels && rows > 0; ++channel) {
    values[channel] = random.uniform(-0.5, 0.5);
    values[channels + channel] = random.uniform(0.5, 1.5);
  }
  return values;
}

std::vector<Label> made_up_labels(int classes, int live, base::Random& random) {
  std::vector<Label> labels(live);
  for (Label& label : labels) {
    label.first = label.second = static_cast<int32_t>(random.below(classes));
    if (random.below(2) == 0) continue;
    label.second = static_cast<int32_t>(random.below(classes));
    label.second_share = static_cast<float>(random.uniform());
  }
  return labels;
}

// Rows of unlike size are judged apart.
int64_t rows_of(Content content) {
  if (content == Content::moments) return 3;
  if (content == Content::sums) return 2;
  return content == Content::totals ? total_count : 1;
}

}  // namespace

struct CheckKernels::Spread {
  float low, high;
  float least = -INFINITY, most = INFINITY;
  float negated_share = 0;
};

struct CheckKernels::Gaps {
  double squared_differences = 0, squares = 0, largest_difference = 0, largest = 0;
};

CheckKernels::CheckKernels(runtime::Device device, runtime::Queue queue, const Site& site, int live)
    : device_(std::move(device)),
      queue_(std::move(queue)),
      site_(site),
      live_(live),
      results_(device_.allocate(
          std::min<size_t>(most_check_items * sizeof(ItemResult), device_.abilities().max_allocation))) {}

int64_t CheckKernels::live_count(const Operand& operand) const {
  return operand.samples > 0 ? std::min(live_, operand.samples) * operand.per_sample : site_.value(operand.id).count;
}

runtime::Grid CheckKernels::launch(const std::string& kernel, int64_t count,
                                   const std::vector<runtime::KernelArgument>& arguments) const {
  const runtime::Abilities& abilities = device_.abilities();
  const size_t group_size = abilities.kind == runtime::DeviceKind::cpu ? 1 : std::min(64, abilities.max_work_group);
  const size_t most_groups = results_.size() / sizeof(ItemResult) / group_size;
  const size_t groups = std::clamp<size_t>(count / (group_size == 1 ? 4096 : 4 * group_size), 1, most_groups);
  const runtime::Grid grid{{groups, 1, 1}, {group_size, 1, 1}};
  runtime::ProgramSource source{.file = "check/check.cl"};
  source.define("STORAGE_F64", site_.graph.storage_type == base::DType::f64);
  queue_.launch(device_.bind(source, kernel, arguments, grid));
  return grid;
}

// Activations lean to one side, so that their sums do not cancel.
CheckKernels::Spread CheckKernels::spread_of(const Op& reader, const Operand& operand) {
  switch (operand.content) {
    case Content::weight: {
      const ConvShape* shape = conv_shape_of(reader);
      const float limit = 2 / std::sqrt(shape != nullptr ? static_cast<float>(shape->filter_size()) : 4);
      return {-limit, limit};
    }
    case Content::saved: {
      const Activation function = reader.as<ActivateGradient>()->function;
      if (function == Activation::relu) return {-1.5, 1.9, 0};
      if (function == Activation::relu6) return {-3, 8, 0, 6};
      if (function == Activation::sigmoid) return {0, 1};
      return function == Activation::tanh ? Spread{-1, 1} : Spread{-3, 3};
    }
    case Content::scale:
      return {.low = 0.5, .high = 3.5, .negated_share = 0.25};
    case Content::offset:
      return {.low = 0.1, .high = 0.7, .negated_share = 0.5};
    case Content::variance:
    case Content::group_moments:
      return {0.3, 1.3};
    case Content::sums: {
      const float limit = 0.3F * static_cast<float>(normalized_extent(reader).rows());
      return {-limit, limit};
    }
    case Content::log_sums:
      return {3, 5};
    case Content::mask:
      return {0, 256, 0, 255};
    case Content::targets:  // a probability cannot pass 1
      return {-1.5, 1.9, -1.5, reader.as<BinaryCrossEntropy>() ? 1 : INFINITY};
    default: {
      if (needs_positive_input(reader)) return {0.3, 1.9};
      const auto* activate = reader.as<Activate>();
      return activate && activate->function == Activation::relu6 ? Spread{-4, 8} : Spread{-1.5, 1.9};
    }
  }
}

void CheckKernels::make_up_choices(const PoolShape& shape, const Operand& operand,
                                   const runtime::Buffer& buffer) const {
  const Window& window = shape.window;
  const int64_t count = live_count(operand);
  launch("make_up_choices", count,
         {buffer, static_cast<int32_t>(site_.value(operand.id).type), static_cast<uint64_t>(count), key_of(operand),
          shape.input.channels, shape.input.height, shape.input.width, shape.output.height, shape.output.width,
          window.height, window.width, window.stride_h, window.stride_w, window.pad_top, window.pad_left,
          window.dilation_h, window.dilation_w});
}

void CheckKernels::make_up(const Op& reader, const Operand& operand, const runtime::Buffer& buffer) const {
  const base::DType type = site_.value(operand.id).type;
  base::Random random(key_of(operand), base::RandomUse::synthetic);
  const auto write = [&](const auto& values) { queue_.write_and_wait(buffer, 0, std::as_bytes(std::span(values))); };
  if (operand.content == Content::choice) return make_up_choices(reader.as<PoolGradient>()->shape, operand, buffer);
  if (operand.content == Content::labels)
    return write(made_up_labels(operands_of(reader).front().extent.channels, live_, random));
  if (operand.content == Content::moments) {
    const std::vector<double> moments =
        made_up_moments(operand.count / 3, live_ * normalized_extent(reader).pixels(), random);
    return type == base::DType::f64 ? write(moments) : write(std::vector<float>(moments.begin(), moments.end()));
  }
  const int64_t count = base::ceil_div(live_count(operand), operand.content == Content::mask ? 8 : 1);
  const Spread spread = spread_of(reader, operand);
  launch("make_up_values", count,
         {buffer, static_cast<int32_t>(type), static_cast<uint64_t>(count), key_of(operand), spread.low, spread.high,
          spread.least, spread.most, spread.negated_share});
}

CheckKernels::Gaps CheckKernels::compare(int32_t type, int64_t first, int64_t count, const runtime::Buffer& actual,
                                         const runtime::Buffer& expected) const {
  const runtime::Grid grid =
      launch("compare_values", count,
             {actual, expected, type, static_cast<uint64_t>(first), static_cast<uint64_t>(count), results_});
  std::vector<ItemResult> results(grid.groups[0] * grid.group_size[0]);
  queue_.read_and_wait(results_, 0, std::as_writable_bytes(std::span(results)));
  Gaps gaps;
  for (const ItemResult& result : results) {
    gaps.squared_differences += result[0];
    gaps.squares += result[1];
    gaps.largest_difference = std::max<double>(gaps.largest_difference, result[2]);
    gaps.largest = std::max<double>(gaps.largest, result[3]);
  }
  return gaps;
}

double CheckKernels::difference(const Operand& operand, const runtime::Buffer& actual,
                                const runtime::Buffer& expected) const {
  const auto type = operand.content == Content::mask ? bit_type : static_cast<int32_t>(site_.value(operand.id).type);
  const int64_t rows = rows_of(operand.content), count = live_count(operand) / rows;
  const auto size = static_cast<double>(count);
  double worst = 0;
  for (int64_t row = 0; row < rows && count > 0; ++row) {
    const Gaps gaps = compare(type, row * count, count, actual, expected);
    if (operand.content == Content::mask || operand.content == Content::choice) {
      return std::max(0.0, gaps.squared_differences - excused_integers) / size;
    }
    if (!std::isfinite(gaps.squared_differences)) return INFINITY;
    worst = std::max(
        {worst, gaps.largest_difference / std::max(gaps.largest, smallest_scale),
         std::sqrt(gaps.squared_differences / size) / std::max(std::sqrt(gaps.squares / size), smallest_scale)});
  }
  return worst;
}

}  // namespace convoy::backends
