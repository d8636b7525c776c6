// The second stages of sums are short launches that wait on latency, so each spreads its rows over many items.
#include "common/chunks.cl"

#define FINISH_KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define WAYS (ITEMS / 8)
#define BATCH 9  // loads that an item starts before it waits for one

// Items past the last channel repeat it, and write nothing.
INLINE uint own_channel(uint group, uint channels) { return min(group * 8 + (uint)get_local_id(0) % 8, channels - 1); }
INLINE bool writes_result(uint group, uint channels) { return get_local_id(0) < min(8u, channels - group * 8); }

// Adds up partial[rows][2][channels] for the work-group's 8 channels. The first 8 items get the results.
INLINE float2 add_partial_sums(__global const float* partial, uint rows, uint group, uint channels,
                               __local float2* all) {
  const uint own = get_local_id(0), channel = own_channel(group, channels);
  float2 sum = 0;
  for (uint first = own / 8; first < rows; first += BATCH * WAYS) {
    float2 loaded[BATCH];
    UNROLLED for (uint i = 0; i < BATCH; ++i) {
      const uint at = min(first + i * WAYS, rows - 1) * 2 * channels + channel;
      loaded[i] = (float2)(partial[at], partial[at + channels]);
    }
    UNROLLED for (uint i = 0; i < BATCH; ++i) sum += first + i * WAYS < rows ? loaded[i] : (float2)(0);
  }
  all[own] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED for (uint way = 1; way < WAYS; ++way) sum += all[way * 8 + own % 8];
  return sum;
}
