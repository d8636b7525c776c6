// A work-group takes one tile at a time: a run of one parameter's elements. Tiles are numbered across buckets and
// depend on the model alone.
//
// Replicas on unlike devices must stay equal to the bit, so nothing is contracted and a sum has one order everywhere:
// element i joins lane i % LANES, and the lanes are then folded in halves. WIDTH and GROUP_SIZE only share out lanes.
#ifndef COMMON_UPDATE_TILES
#define COMMON_UPDATE_TILES
#include "common/step_state.cl"
#include "common/types.cl"

#pragma OPENCL FP_CONTRACT OFF

#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)
#define WIDE(name) JOIN(name, WIDTH)
typedef WIDE(float) floats;

#define LANE_VECTORS (LANES / WIDTH)
#define FOLD 16
#define VECTORS_PER_ITEM (LANE_VECTORS / GROUP_SIZE)
#define VECTOR_COUNT(elements) (((elements) + WIDTH - 1) / WIDTH)

#if GROUP_SIZE > 1
#define GROUP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define GROUP_BARRIER()
#endif

#define TILE_KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))

// These mirror core/ir/ops/update.hpp.
enum { TRAINED, STATISTIC, WAITING };

typedef struct {
  ulong offset;  // in its bucket; zeros follow a parameter up to a whole vector
  int count;
  int kind;
  float rate;  // weight decay, or a running statistic's momentum
  int rule;
} Tile;

typedef struct {
  float factor;
  int steps_held;
} LossScale;

typedef struct {
  int updates, stopped;
  LossScale loss_scale;
} Progress;

// The measuring kernel copies `after` to `before`, so that no launch reads what it also writes.
enum { PROGRESS_BEFORE, PROGRESS_AFTER };

INLINE void store_rounded(floats values, size_t at, global WIDE(ushort) * copies) {
#if IN_F16
  JOIN(WIDE(vstorea_half), _rte)(values, at, (global half*)copies);
#else
  const WIDE(uint) bits = WIDE(as_uint)(values);
  const WIDE(uint) rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  copies[at] = WIDE(convert_ushort)(isnan(values) ? (WIDE(uint))0x7fc0 : rounded);
#endif
}

// Folds `count` vectors, `stride` apart, in halves.
INLINE floats folded(const local floats* lanes, int stride, int count) {
  floats parts[FOLD];
#pragma unroll
  for (int i = 0; i < FOLD; ++i) parts[i] = i < count ? lanes[i * stride] : (floats)0;
#pragma unroll
  for (int rest = FOLD / 2; rest > 0; rest /= 2) {
#pragma unroll
    for (int i = 0; i < FOLD / 2; ++i) {
      if (i < rest && rest < count) parts[i] += parts[i + rest];
    }
  }
  return parts[0];
}

// Every item gets the sum of all items' lanes. A small model's update is all latency, so they are folded in two rounds.
INLINE float sum_of_lanes(const floats* sums, local floats* lanes) {
  const int item = get_local_id(0);
  GROUP_BARRIER();
  for (int i = 0; i < VECTORS_PER_ITEM; ++i) lanes[i * GROUP_SIZE + item] = sums[i];
  GROUP_BARRIER();
  for (int i = item; i < FOLD; i += GROUP_SIZE) lanes[i] = folded(lanes + i, FOLD, LANE_VECTORS / FOLD);
  GROUP_BARRIER();
  const floats last = folded(lanes, 1, FOLD);
#if WIDTH == 8
  const float4 four = last.lo + last.hi;
#else
  const float4 four = last;
#endif
  const float2 two = four.lo + four.hi;
  return two.x + two.y;
}

// Every item gets the sum of `values`, or of their squares. Two rows are loaded at a time, for the same reason.
INLINE float group_sum(const global floats* values, int vectors, bool squared, local floats* lanes) {
  const int item = get_local_id(0);
  floats sums[VECTORS_PER_ITEM];
  for (int i = 0; i < VECTORS_PER_ITEM; ++i) sums[i] = 0;
  for (int row = 0; row < vectors; row += 2 * LANE_VECTORS) {
    for (int i = 0; i < VECTORS_PER_ITEM; ++i) {
      const int at = row + i * GROUP_SIZE + item, next = at + LANE_VECTORS;
      const floats first = at < vectors ? values[at] : (floats)0, second = next < vectors ? values[next] : (floats)0;
      sums[i] += squared ? first * first + second * second : first + second;
    }
  }
  return sum_of_lanes(sums, lanes);
}

#endif
