// How the streaming kernels cut a tensor of [rows][pieces]. A work-group is LINES x LANES items and takes `span`
// rows of LANES pieces. An item keeps one piece position, so its channels' constants and sums stay in registers, and
// it loads BATCH rows before it uses any, to keep enough reads in flight.
#include "common/step_state.cl"
#include "streaming/pieces.cl"

#define STREAMING_KERNEL __kernel __attribute__((reqd_work_group_size(LINES * LANES, 1, 1))) void

INLINE uint own_line(void) { return (uint)get_local_id(0) / LANES; }
INLINE uint own_piece(void) { return (uint)get_group_id(0) * LANES + (uint)get_local_id(0) % LANES; }

// Under DESCENDING the last rows go first: the kernel before wrote them last, so they are still in the cache.
INLINE uint span_index(void) { return DESCENDING ? get_num_groups(1) - 1 - get_group_id(1) : get_group_id(1); }

// Writes the work-group's row of partial[spans][2][channels]. `all` holds LINES x LANES x WIDTH floats.
INLINE void store_partial_sums(float8 first, float8 second, __local float* all, __global float* partial, uint pieces) {
  for (uint which = 0; which < 2; ++which) {
    STORE_FLOATS(which ? second : first, get_local_id(0), all);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < LANES * WIDTH; i += LINES * LANES) {
      float sum = 0;
      for (uint line = 0; line < LINES; ++line) sum += all[line * LANES * WIDTH + i];
      const uint channel = get_group_id(0) * LANES * WIDTH + i;
      if (channel < pieces * WIDTH) partial[(span_index() * 2 + which) * pieces * WIDTH + channel] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
