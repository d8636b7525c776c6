#include "tests/ops/host_ops.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/base/random.hpp"

namespace convoy::testing {
namespace {

using namespace ir;
using Numbers = std::vector<double>;

double textbook_activation(Activation function, double x) {
  const double results[] = {std::max(x, 0.0),
                            std::clamp(x, 0.0, 6.0),
                            std::max(x, 0.01 * x),
                            1 / (1 + std::exp(-x)),
                            std::tanh(x),
                            x / (1 + std::exp(-x)),
                            x * std::erfc(-x / std::sqrt(2.0)) / 2,
                            std::clamp(x + 3, 0.0, 6.0) / 6,
                            x * std::clamp(x + 3, 0.0, 6.0) / 6};
  return results[static_cast<int>(function)];
}

std::pair<double, double> mean_and_variance(const Numbers& numbers) {
  const auto count = static_cast<double>(std::max<size_t>(numbers.size(), 1));
  const double mean = std::accumulate(numbers.begin(), numbers.end(), 0.0) / count;
  double squares = 0;
  for (const double number : numbers) squares += (number - mean) * (number - mean);
  return {mean, squares / count};
}

Numbers softmax_of(const double* row, int width) {
  Numbers shares(row, row + width);
  double sum = 0;
  for (double& share : shares) sum += share = std::exp(share);
  for (double& share : shares) share /= sum;
  return shares;
}

// The input row that a tap reads for an output row, unless it is padding.
std::optional<int64_t> row_under(const Extent& input, const Extent& output, const Window& window, int64_t row,
                                 int tap) {
  const int64_t pixel = row % output.pixels();
  const int64_t y =
      pixel / output.width * window.stride_h + int64_t{tap / window.width} * window.dilation_h - window.pad_top;
  const int64_t x =
      pixel % output.width * window.stride_w + int64_t{tap % window.width} * window.dilation_w - window.pad_left;
  if (y < 0 || y >= input.height || x < 0 || x >= input.width) return std::nullopt;
  return row / output.pixels() * input.pixels() + y * input.width + x;
}

class HostOps {
 public:
  HostOps(const StepState& state, HostValues& values) : state_(state), values_(values) {}

  template <typename... Kinds>
  bool run_if_one_of(const Op& op) {
    return ((op.as<Kinds>() != nullptr && (run(*op.as<Kinds>()), true)) || ...);
  }

  void run(const Convolve& op) {
    const auto& [input, output, window, groups, algorithm] = op.shape;
    const int64_t depth = input.channels / groups;
    const Numbers &x = in(op.x), &weight = in(op.weight);
    Numbers& y = out(op.y, output.count());
    for (int64_t i = 0; i < output.count(); ++i) {
      const int64_t filter = i % output.channels, group = filter * groups / output.channels;
      y[i] = op.bias != no_value ? in(op.bias)[filter] : 0;
      for (int tap = 0; tap < window.taps(); ++tap) {
        const auto row = row_under(input, output, window, i / output.channels, tap);
        if (!row) continue;
        const double* pixel = &x[*row * input.channels + group * depth];
        y[i] = std::inner_product(pixel, pixel + depth, &weight[(filter * window.taps() + tap) * depth], y[i]);
      }
    }
  }

  void run(const Pool& op) {
    const auto& [kind, input, output, window] = op.shape;
    Numbers &y = out(op.y, output.count()), &choice = out(op.choice, output.count());
    Numbers picked;
    for (int64_t i = 0; i < output.count(); ++i) {
      Numbers taps(window.taps(), kind == PoolKind::max ? -HUGE_VAL : 0);
      for (int tap = 0; tap < window.taps(); ++tap) {
        if (const auto row = row_under(input, output, window, i / output.channels, tap)) {
          taps[tap] = in(op.x)[*row * input.channels + i % output.channels];
        }
      }
      const auto best = std::max_element(taps.begin(), taps.end());
      y[i] = kind == PoolKind::max ? *best : mean_and_variance(taps).first;
      choice[i] = static_cast<double>(best - taps.begin());
      if (op.picked == no_value) continue;
      const auto row = row_under(input, output, window, i / output.channels, static_cast<int>(choice[i]));
      picked.push_back(in(op.source)[row.value_or(0) * input.channels + i % output.channels]);
    }
    out(op.picked, output.count()) = picked;
  }

  void run(const Activate& op) {
    Numbers &y = out(op.y, op.extent.count()), &mask = out(op.mask, base::ceil_div(op.extent.count(), 8));
    for (size_t i = 0; i < y.size(); ++i) {
      const double x = in(op.x)[i];
      y[i] = textbook_activation(op.function, x);
      if (x > 0 && (op.function == Activation::relu || x < 6)) mask[i / 8] += 1 << i % 8;
    }
  }

  void run(const Add& op) {
    Numbers& y = out(op.y, op.extent.count());
    for (size_t i = 0; i < y.size(); ++i) y[i] = in(op.a)[i] + in(op.b)[i];
  }

  void run(const Moments& op) {
    const int64_t channels = op.extent.channels, rows = state_.live * op.extent.pixels();
    Numbers& moments = out(op.moments, 3 * channels);
    for (int64_t c = 0; c < channels; ++c) {
      Numbers column;
      for (int64_t row = 0; row < rows; ++row) column.push_back(in(op.x)[row * channels + c]);
      std::tie(moments[c], moments[channels + c]) = mean_and_variance(column);
      moments[2 * channels + c] = static_cast<double>(rows);
    }
  }

  void run(const LoadMoments& op) {
    Numbers& moments = out(op.moments, int64_t{3} * op.channels);
    std::ranges::copy(in(op.running_variance), std::ranges::copy(in(op.running_mean), moments.begin()).out);
  }

  void run(const Normalize& op) {
    const size_t channels = op.extent.channels;
    const Numbers& moments = in(op.moments);
    Numbers& y = out(op.y, op.extent.count());
    for (size_t i = 0; i < y.size(); ++i) {
      const size_t c = i % channels;
      y[i] = (in(op.x)[i] - moments[c]) / std::sqrt(moments[channels + c] + op.eps) * in(op.scale)[c] + in(op.shift)[c];
    }
    const double count = moments[2 * channels], weight = count < 2 ? 0 : state_.live;
    Numbers means(channels + 1, weight), variances = means;
    for (size_t c = 0; c < channels && count >= 2; ++c) {
      means[c] *= moments[c];
      variances[c] *= moments[channels + c] * count / (count - 1);
    }
    values_[op.mean_update] = means;
    values_[op.variance_update] = variances;
  }

  void run(const FoldNormalization& op) {
    Numbers &weight = out(op.folded_weight, op.channels * op.filter_size), &bias = out(op.folded_bias, op.channels);
    for (int64_t i = 0; i < op.channels * op.filter_size; ++i) {
      const int64_t c = i / op.filter_size;
      const double factor = in(op.scale)[c] / std::sqrt(in(op.running_variance)[c] + op.eps);
      weight[i] = in(op.weight)[i] * factor;
      bias[c] = ((op.bias != no_value ? in(op.bias)[c] : 0) - in(op.running_mean)[c]) * factor + in(op.shift)[c];
    }
  }

  void run(const GroupNormalize& op) {
    const int64_t channels = op.extent.channels;
    const auto block_of = [&](int64_t i) {
      return i / (op.extent.pixels() * channels) * op.groups + i % channels * op.groups / channels;
    };
    std::vector<Numbers> blocks(static_cast<size_t>(op.extent.samples) * op.groups);
    for (int64_t i = 0; i < op.extent.count(); ++i) blocks[block_of(i)].push_back(in(op.x)[i]);
    Numbers &y = out(op.y, op.extent.count()), &moments = out(op.moments, 2 * std::ssize(blocks));
    for (size_t b = 0; b < blocks.size(); ++b)
      std::tie(moments[2 * b], moments[2 * b + 1]) = mean_and_variance(blocks[b]);
    for (int64_t i = 0; i < op.extent.count(); ++i) {
      const double normalised =
          (in(op.x)[i] - moments[2 * block_of(i)]) / std::sqrt(moments[2 * block_of(i) + 1] + op.eps);
      y[i] = normalised * in(op.scale)[i % channels] + in(op.shift)[i % channels];
    }
  }

  void run(const Softmax& op) {
    Numbers& y = out(op.y, op.extent.count());
    for (int64_t start = 0; start < op.extent.count(); start += op.extent.channels) {
      std::ranges::copy(softmax_of(&in(op.x)[start], op.extent.channels), y.begin() + start);
    }
  }

  void run(const Dropout& op) {
    const uint64_t size = op.extent.pixels() * op.extent.channels, key = base::extend_key(state_.random_key, op.stream);
    Numbers& y = out(op.y, op.extent.count());
    for (size_t i = 0; i < y.size(); ++i) {
      const uint64_t bits = base::extend_key(base::extend_key(key, state_.first_sample + i / size), i % size);
      if (static_cast<double>(bits >> 40) * 0x1p-24 >= op.rate) y[i] = in(op.x)[i] / (1 - op.rate);
    }
  }

  void run(const SliceChannels& op) {
    Numbers& part = out(op.part, op.extent.count());
    for (size_t i = 0; i < part.size(); ++i) {
      part[i] = in(op.whole)[i / op.extent.channels * op.whole_channels + op.first + i % op.extent.channels];
    }
  }

  void run(const RotateChannels& op) {
    Numbers& y = out(op.y, 0);
    for (auto row = in(op.x).begin(); row != in(op.x).end(); row += op.extent.channels) {
      std::rotate_copy(row, row + op.by, row + op.extent.channels, std::back_inserter(y));
    }
  }

  void run(const JoinChannels& op) {
    Numbers& whole = out(op.whole, 0);
    for (int64_t row = 0; row < op.extent.rows(); ++row) {
      for (size_t part = 0; part < op.parts.size(); ++part) {
        const auto start = in(op.parts[part]).begin() + row * op.part_channels[part];
        whole.insert(whole.end(), start, start + op.part_channels[part]);
      }
    }
  }

  void run(const Convert& op) {
    const int64_t pixels = op.extent.pixels(), channels = op.extent.channels;
    Numbers& y = out(op.y, op.extent.count());
    for (int64_t nhwc = 0; nhwc < op.extent.count(); ++nhwc) {
      const int64_t nchw = (nhwc / channels / pixels * channels + nhwc % channels) * pixels + nhwc / channels % pixels;
      y[op.order == Convert::Order::to_nchw ? nchw : nhwc] =
          in(op.x)[op.order == Convert::Order::to_nhwc ? nchw : nhwc];
    }
  }

  void run(const CrossEntropy& op) {
    Numbers &gradient = out(op.dscores, int64_t{op.samples} * op.classes), &totals = start_totals(op.totals);
    for (int64_t sample = 0; sample < state_.live; ++sample) {
      const double* label = &in(op.labels)[3 * sample];
      const Numbers shares = softmax_of(&in(op.scores)[sample * op.classes], op.classes);
      const double second_share = std::bit_cast<float>(static_cast<int32_t>(label[2]));
      Numbers blend(op.classes);
      blend[static_cast<size_t>(label[0])] += 1 - second_share;
      blend[static_cast<size_t>(label[1])] += second_share;
      totals[total_correct] += blend[std::max_element(shares.begin(), shares.end()) - shares.begin()];
      for (int c = 0; c < op.classes; ++c) {
        const double target = (1 - op.label_smoothing) * blend[c] + op.label_smoothing / op.classes;
        totals[total_loss] -= target * std::log(shares[c]);
        gradient[sample * op.classes + c] = (shares[c] - target) / state_.batch_samples;
      }
    }
  }

  void run(const SquaredError& op) {
    Numbers &gradient = out(op.dy, int64_t{op.samples} * op.outputs), &totals = start_totals(op.totals);
    for (int64_t i = 0; i < int64_t{state_.live} * op.outputs; ++i) {
      const double error = in(op.y)[i] - in(op.targets)[i];
      totals[total_loss] += error * error / op.outputs;
      gradient[i] = 2 * error / op.outputs / state_.batch_samples;
    }
  }

 private:
  const Numbers& in(ValueId id) const { return values_.at(id); }
  Numbers& out(ValueId id, int64_t count) { return values_[id] = Numbers(count); }
  Numbers& start_totals(ValueId id) { return values_[id] = {0, 0, static_cast<double>(state_.live), 0, 0}; }

  const StepState& state_;
  HostValues& values_;
};

}  // namespace

bool run_on_host(const Op& op, const StepState& state, HostValues& values) {
  HostOps host(state, values);
  const bool known = host.run_if_one_of<Convolve, Pool, Activate, Add, Moments, LoadMoments, Normalize,
                                        FoldNormalization, GroupNormalize, Softmax, Dropout, SliceChannels,
                                        JoinChannels, RotateChannels, Convert, CrossEntropy, SquaredError>(op);
  values.erase(no_value);
  return known;
}

}  // namespace convoy::testing
