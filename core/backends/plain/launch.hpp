#pragma once

// What the plain recipes share. Shapes are kernel arguments, so a family needs one program for each storage type.

#include "core/backends/variant.hpp"

namespace convoy::backends::plain {

inline constexpr int group_size = 64;

inline Argument as_long(int64_t value) { return static_cast<uint64_t>(value); }
Argument as_real(const Site& site, double value);

// WINDOW_PARAMETERS of kernels/common/window.cl.
Arguments window_arguments(const Extent& input, const Extent& output, const Window& window);

Scratch real_scratch(Recipe& recipe, const Site& site, int64_t count);

// A launch of at least `items` work-items, in one dimension. Defines GROUP_SIZE.
KernelLaunch launch_over(int64_t items, runtime::ProgramSource source, std::string kernel, Arguments arguments,
                         int items_per_group = group_size);

// Rows cut into equal runs, for the first stage of a sum.
struct Slicing {
  int64_t slices = 1, rows = 1;
};

// Enough slices to fill a large GPU, with at least `least_rows` in each. The count of compute units has no say.
Slicing slice_rows(int64_t rows, int64_t columns, int64_t least_rows = 32);

// SLICE_PARAMETERS of kernels/common/slices.cl.
Arguments slice_arguments(const Site& site, const Extent& extent, const Slicing& slicing);

}  // namespace convoy::backends::plain
