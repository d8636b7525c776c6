#include "core/data/images/filter.hpp"

#include <algorithm>
#include <cmath>

namespace convoy::data {

Filter make_filter(int inputs, int outputs, int first_output, int count) {
  if (inputs == outputs) return {first_output, count};
  const double scale = static_cast<double>(inputs) / outputs, support = std::max(scale, 1.0), slope = 1 / support;
  const auto centre = [&](int output) { return (first_output + output + 0.5) * scale; };
  const auto nearest = [](double position) { return static_cast<int>(std::floor(position + 0.5)); };
  const auto begin = [&](int output) { return std::max(0, nearest(centre(output) - support)); };
  const auto end = [&](int output) { return std::min(inputs, nearest(centre(output) + support)); };
  Filter filter;
  for (int output = 0; output < count; ++output) filter.taps = std::max(filter.taps, end(output) - begin(output));
  filter.weights.resize(static_cast<size_t>(count) * filter.taps);
  for (int output = 0; output < count; ++output) {
    const auto tent = [&](int input) { return std::max(0.0, 1 - std::abs((input - centre(output) + 0.5) * slope)); };
    double total = 0;
    for (int input = begin(output); input < end(output); ++input) total += tent(input);
    const int first = filter.first.emplace_back(std::min(begin(output), inputs - filter.taps));
    for (int input = begin(output); input < end(output); ++input) {
      filter.weights[static_cast<size_t>(output) * filter.taps + input - first] =
          static_cast<uint32_t>(std::floor(0.5 + tent(input) / total * (1 << weight_bits)));
    }
  }
  filter.begin = filter.first[0];
  for (int& first : filter.first) first -= filter.begin;
  filter.count = filter.first.back() + filter.taps;
  return filter;
}

}  // namespace convoy::data
