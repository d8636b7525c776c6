// One bucket's part of the gradient norm: partials[tile] is the tile's sum of squares.
#include "common/update_tiles.cl"

TILE_KERNEL void measure_gradients(const global Tile* tiles, int first_tile, int end_tile,
                                   const global float* gradients, global float* partials, int first_partial,
                                   global Progress* progress) {
  local floats lanes[LANE_VECTORS];
  for (int index = first_tile + get_group_id(0); index < end_tile; index += get_num_groups(0)) {
    const Tile tile = tiles[index];
    const float sum = group_sum((const global floats*)(gradients + tile.offset), VECTOR_COUNT(tile.count), true, lanes);
    // What is not being trained is no part of the norm, but it must be finite too.
    if (get_local_id(0) == 0) partials[first_partial + index] = tile.kind != TRAINED && isfinite(sum) ? 0 : sum;
  }
  if (get_global_id(0) == get_global_size(0) - 1) progress[PROGRESS_BEFORE] = progress[PROGRESS_AFTER];
}
