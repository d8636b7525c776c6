// Work on [rows][width], where a team of `lanes` neighbouring work-items takes one row.
#ifndef COMMON_ROWS
#define COMMON_ROWS
#include "common/lanes.cl"

typedef struct {
  long index, start;
  int slot, lane, lanes;
  int width;  // 0 for a row that must not be read
} Row;

INLINE Row row_of(long rows, int width, int lanes) {
  const int slot = get_local_id(0);
  const long index = get_group_id(0) * (GROUP_SIZE / lanes) + slot / lanes;
  const Row row = {index, index * width, slot, slot & (lanes - 1), lanes, index < rows ? width : 0};
  return row;
}

#define FOR_COLUMNS(c, row) for (int c = row.lane; c < row.width; c += row.lanes)

INLINE real row_maximum(__global const storage* x, Row row, __local real* slots) {
  real maximum = -INFINITY;
  FOR_COLUMNS(c, row) maximum = fmax(maximum, to_real(x[row.start + c]));
  return max_lanes(maximum, row.slot, row.lanes, slots);
}

INLINE real row_exponentials(__global const storage* x, real maximum, Row row, __local real* slots) {
  real sum = 0;
  FOR_COLUMNS(c, row) sum += exp(to_real(x[row.start + c]) - maximum);
  return sum_lanes(sum, row.slot, row.lanes, slots);
}

#endif
