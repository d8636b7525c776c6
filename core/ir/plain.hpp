#pragma once

// What the reference kernels share, and what any variant may leave a part of its work to. Shapes are kernel
// arguments, so a file of kernels/plain needs one program for each storage type.

#include <functional>

#include "core/ir/recipe.hpp"

namespace convoy::ir::plain {

inline constexpr int group_size = 64;

inline Argument as_long(int64_t value) { return static_cast<uint64_t>(value); }
Argument as_real(const KernelContext& context, double value);

// WINDOW_PARAMETERS of kernels/common/window.cl.
Arguments window_arguments(const Extent& input, const Extent& output, const Window& window);

Scratch real_scratch(Recipe& recipe, const KernelContext& context, int64_t count);

// A launch of at least `items` work-items, in one dimension. Defines GROUP_SIZE.
KernelLaunch launch_over(int64_t items, runtime::ProgramSource source, std::string kernel, Arguments arguments,
                         int items_per_group = group_size);

// A work-item for each of `count` elements, by a kernel of elementwise.cl. It takes `memory`, the count, then `last`.
void append_elementwise(Recipe& recipe, const KernelContext& context, int64_t count, const char* kernel,
                        const Arguments& memory, const Arguments& last = {});

// Teams of neighbouring work-items that each take one row (see kernels/common/rows.cl).
struct RowTeams {
  RowTeams(const runtime::Abilities& device, int64_t row_count, int row_width);

  int64_t groups() const { return base::ceil_div(rows * lanes, group); }
  // The kernel takes `first`, the width and the lanes.
  KernelLaunch launch(runtime::ProgramSource source, const char* kernel, const Arguments& first) const;

  int64_t rows;
  int width, group = group_size, lanes = 1;
};

// Rows cut into equal runs, for the first stage of a sum.
struct Slicing {
  int64_t slices = 1, rows = 1;
};

// Enough slices to fill a large GPU, with at least `least_rows` in each. The count of compute units has no say.
Slicing slice_rows(int64_t rows, int64_t columns, int64_t least_rows = 32);

// SLICE_PARAMETERS of kernels/common/slices.cl.
Arguments slice_arguments(const KernelContext& context, const Extent& extent, const Slicing& slicing);

// How many work-items share the second stage of each column's sum.
int lanes_for(int64_t slices, int64_t columns);

// Adds up `partials`, [slices][columns] in the real type, in a fixed order. Each destination is optional.
struct SliceSum {
  Scratch partials;
  int64_t slices = 1, columns = 0;
  Argument whole = Tensor{};  // every column
  int64_t head_columns = 0;
  Argument head = Tensor{};  // the first `head_columns`
  ValueId tail = no_value;   // the rest
};
void append_slice_sum(Recipe& recipe, const KernelContext& context, const SliceSum& sum);

// Adds a loss's launch, which is given the place where each of its `groups` work-groups writes a row of totals, and
// then the sum of those rows.
void append_with_totals(Recipe& recipe, const KernelContext& context, int64_t groups, ValueId totals,
                        const std::function<KernelLaunch(const Argument&)>& launch);

}  // namespace convoy::ir::plain
