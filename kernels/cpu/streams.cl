// Every memory-bound kernel. Sizes are arguments, so one build serves a whole network.
#include "cpu/normalize.cl"
#include "cpu/pool.cl"
#include "cpu/tail.cl"

// A tail with nothing before it. Grid: blocks of elements.
CPU_KERNEL void elementwise(global const StepState* state, global const storage* x, global storage* y, TAIL_PARAMETERS,
                            int sample_size, int block_size) {
  const Tail tail = TAIL;
  const int first = get_group_id(0) * block_size;
  EACH_VECTOR(min(block_size, state->live * sample_size - first))
  store_storage(y + first + c, apply_tail(&tail, load_storage(x + first + c, left), first + c, left), left);
}
