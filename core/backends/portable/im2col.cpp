// A convolution as CLBlast's matrix product over staged copies; kernels/portable/im2col.cl has the layouts.

#include <algorithm>

#include "core/backends/portable/algorithms.hpp"
#include "core/backends/portable/convolution.hpp"

namespace convoy::backends::portable {
namespace {

using plain::as_long;

class ColumnBuilder {
 public:
  ColumnBuilder(const Site& site, const Convolution& convolution)
      : site_(site),
        convolution_(convolution),
        result_(convolution.result()),
        groups_(convolution.shape.groups),
        depth_(static_cast<size_t>(convolution.shape.window.taps()) * convolution.source().channels / groups_),
        width_(result_.channels / groups_) {
    constexpr uint64_t most_scratch_bytes = 256 << 20;
    const uint64_t floats = std::min(most_scratch_bytes, site.target.device.max_allocation) / sizeof(float);
    chunk_rows_ = std::clamp<size_t>(floats / (groups_ * std::max(depth_, width_)), 1, result_.rows());
    columns_ = recipe_.scratch(sizeof(float) * chunk_rows_ * groups_ * depth_);
    staged_rows_ = recipe_.scratch(sizeof(float) * chunk_rows_ * groups_ * width_);
  }

  Recipe build() {
    const bool sums_weights = convolution_.pass == Pass::weight_gradient;
    const Argument weights = sums_weights ? convolution_.epilogue.result : stage_weights();
    const auto all_rows = static_cast<size_t>(result_.rows());
    for (size_t first = 0; first < all_rows; first += chunk_rows_) {
      const Chunk chunk{first, std::min(chunk_rows_, all_rows - first)};
      if (sums_weights) {
        add_to_weight_gradient(chunk, weights);
      } else {
        convolve(chunk, weights);
      }
    }
    if (sums_weights) plain::append_bias_gradient(recipe_, site_, *site_.op<ConvWeightGradient>());
    return std::move(recipe_);
  }

 private:
  struct Chunk {
    size_t first, rows;
  };

  void launch(const char* kernel, int64_t count, const Arguments& arguments) {
    recipe_.launches.emplace_back(launch_over(count, site_.source("portable/im2col.cl"), kernel, arguments));
  }

  void launch_on(const Chunk& chunk, size_t group_width, const char* kernel, const Arguments& memory,
                 const Arguments& last) {
    const uint64_t count = chunk.rows * groups_ * group_width;
    launch(kernel, static_cast<int64_t>(count),
           memory + Arguments{Tensor{site_.graph.state}, uint64_t{chunk.first}, count} + last);
  }

  Argument stage_weights() {
    const ConvShape& shape = convolution_.shape;
    const Scratch staged = plain::real_scratch(recipe_, site_, shape.weight_count());
    launch(
        "stage_weights", shape.weight_count(),
        {convolution_.b, staged, as_long(shape.weight_count()), shape.output.channels / shape.groups,
         shape.window.taps(), shape.input.channels / shape.groups, int32_t{convolution_.pass == Pass::data_gradient}});
    return staged;
  }

  void gather(const Chunk& chunk, const Argument& source) {
    const ConvShape& shape = convolution_.shape;
    launch_on(chunk, depth_, convolution_.pass == Pass::data_gradient ? "gather_gradients" : "gather_inputs",
              {source, columns_},
              plain::window_arguments(shape.input, shape.output, shape.window) + Arguments{shape.groups});
  }

  LibraryProduct::Matrix columns_of(size_t group) const { return {columns_, group * depth_, groups_ * depth_}; }
  LibraryProduct::Matrix rows_of(size_t group, bool transposed) const {
    return {staged_rows_, group * width_, groups_ * width_, transposed};
  }
  LibraryProduct::Matrix weights_of(const Argument& weights, size_t group, bool transposed) const {
    return {weights, group * width_ * depth_, depth_, transposed};
  }

  void convolve(const Chunk& chunk, const Argument& weights) {
    gather(chunk, convolution_.a);
    for (size_t group = 0; group < groups_; ++group) {
      recipe_.launches.emplace_back(LibraryProduct{chunk.rows, width_, depth_, columns_of(group),
                                                   weights_of(weights, group, true), rows_of(group, false)});
    }
    launch_on(chunk, width_, "store_rows",
              {staged_rows_, Tensor{convolution_.epilogue.bias}, convolution_.epilogue.result}, {result_.channels});
  }

  void add_to_weight_gradient(const Chunk& chunk, const Argument& dweight) {
    gather(chunk, convolution_.b);
    launch_on(chunk, width_, "stage_rows", {convolution_.a, staged_rows_},
              {as_long(result_.pixels()), result_.channels});
    for (size_t group = 0; group < groups_; ++group) {
      recipe_.launches.emplace_back(LibraryProduct{width_, depth_, chunk.rows, rows_of(group, true), columns_of(group),
                                                   weights_of(dweight, group, false), chunk.first == 0 ? 0.0F : 1.0F});
    }
  }

  const Site& site_;
  Convolution convolution_;
  Extent result_;
  size_t groups_, depth_, width_;  // a group's columns are `depth_` wide, and its results `width_`
  size_t chunk_rows_ = 1;
  Recipe recipe_;
  Scratch columns_, staged_rows_;
};

}  // namespace

Variant im2col_variant() {
  return {
      .name = "im2col",
      .covers = [](const Site& site) -> size_t { return find_convolution(site, {}) ? 1 : 0; },
      .build = [](const Site& site, const Tuning&) { return ColumnBuilder(site, *find_convolution(site, {})).build(); },
      .algorithm = config::ConvAlgorithm::im2col,
      .favoured = [](const Site&) { return false; }};
}

}  // namespace convoy::backends::portable
