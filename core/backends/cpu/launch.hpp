#pragma once

// What every CPU recipe shares. Shapes are kernel arguments, so a network needs only a program or two.

#include <initializer_list>

#include "core/backends/variant.hpp"

namespace convoy::backends::cpu {

// The most channels whose coefficients a work-item keeps.
inline constexpr int strip_channels = 512;

// Kernels index with ints. Half of their range leaves room for offsets into the padding.
inline constexpr int64_t most_elements = int64_t{1} << 30;

// Whether the kernels can do the site's op `index`: f32 or bf16 on a CPU, in tensors that are not too large.
bool can_run(const Site& site, size_t index = 0);

template <typename T>
size_t covers_one(const Site& site) {
  return site.op<T>() && can_run(site) ? 1 : 0;
}

int vector_width(const KernelContext& context);

int planned_cores(const Site& site);

// Enough work-items to keep every core busy to the end of a launch.
int wanted_items(const Site& site);

// A program of kernels/cpu with the defines that all of them need.
runtime::ProgramSource program(const KernelContext& context, const std::string& file);

// Adds a launch with one work-item to a group. Its arguments are the lists, one after another.
void add_launch(Recipe& recipe, runtime::ProgramSource source, std::string kernel, std::array<int64_t, 3> items,
                std::initializer_list<Arguments> lists);

Scratch float_scratch(Recipe& recipe, int64_t count);
Scratch storage_scratch(Recipe& recipe, const Site& site, int64_t count);

// How many arrays of `floats` fit in one buffer.
int64_t room_for(const Site& site, int64_t floats);
bool scratch_fits(const Site& site, const Recipe& recipe);

// AXIS_PARAMETERS of kernels/cpu/axis.cl, for the rows and then the columns.
Arguments axis_arguments(const Extent& source, const Extent& destination, const Window& window);

constexpr int pieces(int64_t total, int64_t piece) { return static_cast<int>(base::ceil_div(total, piece)); }

// The size of the fewest equal pieces of `total` that are no larger than `most`. Both are multiples of `unit`.
constexpr int even_piece(int64_t total, int64_t most, int unit = 1) {
  return static_cast<int>(base::round_up(pieces(total, pieces(total, most)), unit));
}

}  // namespace convoy::backends::cpu
