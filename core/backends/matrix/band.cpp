#include "core/backends/matrix/band.hpp"

#include <algorithm>

namespace convoy::backends::matrix {
namespace {

int tiles_of(const Band& band) {
  return static_cast<int>(base::ceil_div(int64_t{band.groups} * band.result_group, band.tile_results));
}

Band with_tiles_of(Band band, int results) {
  band.tile_results = results;
  band.channels = 0;
  int start = 0;
  for (int tile = 0; tile < tiles_of(band); ++tile) {
    const int end_group = std::min(((tile + 1) * results - 1) / band.result_group + 1, band.groups);
    start = tile * results / band.result_group * band.source_group / 8 * 8;
    band.channels = std::max(band.channels, static_cast<int>(base::round_up(end_group * band.source_group - start, 8)));
  }
  const int block = std::max(band.source_group, 16);
  if (band.pass != Pass::weight_gradient && band.source_group == band.result_group && 32 % band.source_group == 0 &&
      block < results && results <= 64) {
    band.block = block;
    band.channels = results;
  }
  band.whole = start + band.channels <= band.groups * band.source_group;
  return band;
}

}  // namespace

Band band_of(const ConvShape& shape, Pass pass) {
  const bool backward = pass == Pass::data_gradient;
  const int sources = (backward ? shape.output : shape.input).channels;
  const int results = (backward ? shape.input : shape.output).channels;
  const Band band{pass, shape.groups, sources / shape.groups, results / shape.groups, sources};
  if (shape.groups == 1) return band;
  if (results <= 32 && pass != Pass::weight_gradient) return with_tiles_of(band, 32);
  // A tile of twice the width takes about half as long again.
  const Band narrow = with_tiles_of(band, 64), wide = with_tiles_of(band, 128);
  const auto steps = [](const Band& each) { return tiles_of(each) * base::ceil_div(each.channels, 64); };
  return 3 * steps(wide) < 2 * steps(narrow) ? wide : narrow;
}

Argument band_weights(Recipe& recipe, const Band& band, int taps, Argument weight) {
  if (band.groups == 1) return weight;
  constexpr size_t items = 256;
  const int columns = band.product_columns(band.tile_results);
  const int64_t count = int64_t{tiles_of(band)} * columns * taps * band.channels;
  const Scratch arranged = recipe.scratch(count * base::size_of(base::DType::bf16));
  recipe.add(
      job_launch({.file = "matrix/arrange_band.cl"}, "arrange_band",
                 {weight, arranged, static_cast<uint32_t>(count), taps, band.channels, band.tile_results, columns,
                  band.source_group, band.result_group, band.groups, int32_t{band.pass == Pass::data_gradient}},
                 base::ceil_div(count, items), items));
  recipe.mark_last_as_packing();
  return arranged;
}

}  // namespace convoy::backends::matrix
