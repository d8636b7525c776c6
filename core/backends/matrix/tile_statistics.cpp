#include "core/backends/matrix/tile_statistics.hpp"

#include <utility>

#include "core/backends/matrix/units.hpp"
#include "core/backends/op_run.hpp"
#include "core/backends/sites.hpp"
#include "core/backends/streaming/finish.hpp"

namespace convoy::backends::matrix {
namespace {

// As kernels/matrix/epilogue.cl numbers them.
int statistics_of(const GatherRun& match) {
  return match.moments != nullptr || match.summed_part != nullptr ? 1 : match.sums != nullptr ? 2 : 0;
}

// One work-group adds up many rows more slowly than a launch does. That is worth it only after a short product, when
// the device would wait for the host anyway.
bool finishes_in_the_tile(const Site& site, const GatherRun& match, Instruction instruction, int64_t slots,
                          int64_t column_tiles) {
  const int channels = match.extent().channels;
  if (match.moments == nullptr && match.sums == nullptr) return false;
  if (units_of(instruction).wave != 0 || std::cmp_greater(column_tiles, Counters::count)) return false;
  constexpr int64_t few_sums = 4096;                       // for a tile of columns
  constexpr double short_flops = 6e9, short_bytes = 30e6;  // 10 microseconds of an H100's time
  const Work work = work_of(site);
  return slots * channels <= few_sums * column_tiles || (work.flops < short_flops && work.bytes < short_bytes);
}

Arguments finishing_arguments(const GatherRun& match) {
  const JoinMoments* join = match.joined_moments;
  const NormalizeSums* sums = match.sums;
  return {counters_if(match.moments != nullptr || sums != nullptr),
          sums != nullptr ? Tensor{sums->sums} : tensor_of(match.moments, &Moments::moments),
          tensor_of(join, &JoinMoments::first),
          join != nullptr ? join->first_channels : 0,
          tensor_of(join, &JoinMoments::moments),
          tensor_of(sums, &NormalizeSums::moments),
          sums != nullptr ? static_cast<float>(sums->eps) : 0.0F,
          tensor_of(sums, &NormalizeSums::dscale),
          tensor_of(sums, &NormalizeSums::dshift)};
}

}  // namespace

void add_with_statistics(Recipe& recipe, const Site& site, const GatherRun& match, Instruction instruction,
                         KernelLaunch launch, int64_t slots) {
  const int64_t column_tiles = static_cast<int64_t>(launch.grid.groups[0]) / slots;
  const bool finishes = finishes_in_the_tile(site, match, instruction, slots, column_tiles);
  streaming::PartialSums partial;
  if (statistics_of(match) != 0) partial = streaming::allocate_partial_sums(recipe, slots, match.extent().channels);
  launch.source.define("STATISTICS", statistics_of(match)).define("FINISHES", finishes);
  launch.source.define("JOINS_MOMENTS", finishes && match.joined_moments != nullptr);
  launch.arguments.push_back(partial.rows > 0 ? Argument{partial.memory} : Tensor{});
  launch.arguments = launch.arguments + finishing_arguments(finishes ? match : GatherRun{});
  recipe.add(std::move(launch));
  if (finishes) return;
  if (match.moments != nullptr)
    streaming::finish_moments(recipe, site, *match.moments, partial, no_value, match.joined_moments);
  if (match.sums != nullptr) streaming::finish_normalize_sums(recipe, site, *match.sums, partial, false);
  if (match.summed_part != nullptr)
    streaming::finish_part_sums(recipe, site, *match.summed_part, partial, match.part_sums);
}

}  // namespace convoy::backends::matrix
