// Sums down the columns of a [rows][columns] matrix take two stages. The first cuts the rows into slices and gives a
// work-item to each slice and column. The second gives a team of lanes to each column, to add up its slices.
#ifndef SUMS_SLICES
#define SUMS_SLICES
#include "common/lanes.cl"
#include "common/step_state.cl"

#define SLICE_PARAMETERS __global const StepState *state, long pixels, int channels, int slices, long slice_rows

// A first-stage work-item's share. It holds only live rows, and may hold none.
typedef struct {
  long slice, first_row, end_row;
  int channel;
} Strip;

INLINE Strip strip_of(long item, long live_rows, int channels, long slice_rows) {
  const long slice = item / channels;
  const Strip strip = {slice, slice * slice_rows, min((slice + 1) * slice_rows, live_rows), item % channels};
  return strip;
}

// A second-stage work-item's share. Neighbours take neighbouring columns, so that their loads coalesce.
typedef struct {
  long column;
  int lane, slot;
} Team;

INLINE Team team_of(int lanes) {
  const int teams = GROUP_SIZE / lanes, index = get_local_id(0) % teams, lane = get_local_id(0) / teams;
  const Team team = {get_group_id(0) * teams + index, lane, index * lanes + lane};
  return team;
}

#endif
