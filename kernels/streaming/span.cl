// How the streaming kernels cut a tensor of [rows][chunks]. A work-group is LINES x LANES items and takes `span`
// rows of LANES chunks. An item keeps one chunk position, so its channels' constants and sums stay in registers, and
// it loads BATCH rows before it uses any, to keep enough reads in flight.
#include "common/chunks.cl"
#include "common/step_state.cl"

#define STREAMING_KERNEL __kernel __attribute__((reqd_work_group_size(LINES * LANES, 1, 1))) void

INLINE uint own_line(void) { return (uint)get_local_id(0) / LANES; }
INLINE uint own_chunk(void) { return (uint)get_group_id(0) * LANES + (uint)get_local_id(0) % LANES; }

// Under DESCENDING the last rows go first: the kernel before wrote them last, so they are still in the cache.
INLINE uint span_index(void) { return DESCENDING ? get_num_groups(1) - 1 - get_group_id(1) : get_group_id(1); }

// Writes the work-group's row of partial[spans][2][channels]. `all` holds LINES x LANES x 8 floats.
INLINE void store_partial_sums(float8 first, float8 second, __local float* all, __global float* partial, uint chunks) {
  for (uint which = 0; which < 2; ++which) {
    vstore8(which ? second : first, get_local_id(0), all);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < LANES * 8; i += LINES * LANES) {
      float sum = 0;
      for (uint line = 0; line < LINES; ++line) sum += all[line * LANES * 8 + i];
      const uint channel = get_group_id(0) * LANES * 8 + i;
      if (channel < chunks * 8) partial[(span_index() * 2 + which) * chunks * 8 + channel] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
