// The exponential moving average of one bucket's weights. A weight that stands still keeps its bits there.
#include "common/update_tiles.cl"

TILE_KERNEL void move_averages(const global floats* weights, const global Progress* progress, global floats* averages,
                               global WIDE(ushort) * rounded_copies, ulong count, float share) {
  if (progress[PROGRESS_AFTER].updates == progress[PROGRESS_BEFORE].updates) return;
  const size_t vectors = count / WIDTH;
  for (size_t row = get_group_id(0) * LANE_VECTORS; row < vectors; row += get_num_groups(0) * LANE_VECTORS) {
    for (size_t at = row + get_local_id(0); at < row + LANE_VECTORS && at < vectors; at += GROUP_SIZE) {
      const floats average = averages[at] - share * (averages[at] - weights[at]);
      averages[at] = average;
      if (rounded_copies != 0) store_rounded(average, at, rounded_copies);
    }
  }
}
