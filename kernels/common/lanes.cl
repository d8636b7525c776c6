// Sums in a fixed order inside a work-group. The group's GROUP_SIZE slots form teams of `lanes` neighbours (a power
// of two), and each work-item holds one slot. Every work-item must make the call, and each gets its team's result.
#ifndef COMMON_LANES
#define COMMON_LANES
#include "common/types.cl"

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))

enum { COMBINE_SUM, COMBINE_MAX };

INLINE real combine_lanes(int how, real value, int slot, int lanes, __local real* slots) {
  const int lane = slot & (lanes - 1);
  slots[slot] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  // The loop always runs, because a barrier that may be skipped makes CPU compilers copy all the code after it.
  int step = lanes;
  do {
    step /= 2;
    if (lane < step) {
      const real mine = slots[slot], other = slots[slot + step];
      slots[slot] = how == COMBINE_SUM ? mine + other : fmax(mine, other);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  } while (step > 1);
  const real result = slots[slot - lane];
  barrier(CLK_LOCAL_MEM_FENCE);
  return result;
}

INLINE real sum_lanes(real value, int slot, int lanes, __local real* slots) {
  return combine_lanes(COMBINE_SUM, value, slot, lanes, slots);
}

INLINE real max_lanes(real value, int slot, int lanes, __local real* slots) {
  return combine_lanes(COMBINE_MAX, value, slot, lanes, slots);
}

#endif
