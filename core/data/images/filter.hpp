#pragma once

// The weights of an antialiased bilinear resize, which the host and the device share.

#include <cstdint>
#include <vector>

namespace convoy::data {

constexpr int weight_bits = 22;

// For each output along one axis, a run of inputs and their weights. All runs are equally long, padded with zeros, so
// that the inner loop's branch is predictable.
struct Filter {
  int begin = 0, count = 0;  // the inputs that any output needs
  int taps = 0;              // 0 where the size stays
  std::vector<int> first;    // counted from `begin`
  std::vector<uint32_t> weights;
};

// For `count` of the outputs, from `first_output` on.
Filter make_filter(int inputs, int outputs, int first_output, int count);

// Pillow's choice of the first pass, by how much each side shrinks.
inline bool resizes_down_first(int64_t rows_lost, int64_t columns_lost) {
  return rows_lost > 0 && rows_lost > 2 * columns_lost;
}

}  // namespace convoy::data
