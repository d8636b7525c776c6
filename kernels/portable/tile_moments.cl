// The moments of a tile's columns, as one slice of the partials that merge_moments reads (see plain/columns.cl).
// Each work-item sums around its own mean, and then one work-item for each column merges them.

INLINE uint live_rows_of(uint down, int live_rows) {
  uint count = 0;
  UNROLLED for (uint i = 0; i < ITEM_ROWS; i += 4) count += clamp(live_rows - (int)row_in_tile(down, i), 0, 4);
  return count;
}

INLINE void store_tile_moments(const float8* values, Tile tile, uint all_live_rows, __local float* exchange,
                               __global float* partials) {
  const int live_rows = clamp((int)(all_live_rows - tile.first_row), 0, TILE_ROWS);
  __local float* means = exchange;
  __local float* squares = exchange + ITEMS_DOWN * TILE_COLUMNS;

  float8 own_mean = 0, own_squares = 0;
  UNROLLED for (uint i = 0; i < ITEM_ROWS; ++i)
    if ((int)row_in_tile(item_down(), i) < live_rows) own_mean += values[i];
  own_mean *= 1.0f / max(live_rows_of(item_down(), live_rows), 1u);
  UNROLLED for (uint i = 0; i < ITEM_ROWS; ++i)
    if ((int)row_in_tile(item_down(), i) < live_rows) own_squares += (values[i] - own_mean) * (values[i] - own_mean);
  UNROLLED for (uint j = 0; j < 8; j += 4) {
    const uint place = item_down() * TILE_COLUMNS + column_in_tile(j);
    *(__local float4*)(means + place) = j == 0 ? own_mean.lo : own_mean.hi;
    *(__local float4*)(squares + place) = j == 0 ? own_squares.lo : own_squares.hi;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint column = get_local_id(0);
  if (column >= TILE_COLUMNS || tile.first_column + column >= COLUMNS || live_rows == 0) return;
  float offset = 0, all_squares = 0;
  _Pragma("unroll 2") for (uint down = 0; down < ITEMS_DOWN; ++down)
    offset += live_rows_of(down, live_rows) * (means[down * TILE_COLUMNS + column] - means[column]);
  const float mean = means[column] + offset / live_rows;
  _Pragma("unroll 2") for (uint down = 0; down < ITEMS_DOWN; ++down) {
    const float distance = means[down * TILE_COLUMNS + column] - mean;
    all_squares += squares[down * TILE_COLUMNS + column] + live_rows_of(down, live_rows) * distance * distance;
  }
  partials += tile.first_row / TILE_ROWS * 2 * OUT_C + tile.batch.group * COLUMNS + tile.first_column + column;
  partials[0] = mean;
  partials[OUT_C] = all_squares;
}
