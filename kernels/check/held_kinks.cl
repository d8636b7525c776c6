// Piecewise layers whose piece is chosen by `anchor`, an earlier pass's x. NHWC, one work item for each output.
// They share no code with the kernels that they help to check.
#include "common/step_state.cl"
#include "common/types.cl"

#define HELD_KERNEL(name) \
  kernel void name(global const real* x, global const real* anchor, global real* y, global const StepState* state)

HELD_KERNEL(held_relu) {
  const long i = get_global_id(0);
  y[i] = anchor[i] > 0 ? x[i] : 0;
}

HELD_KERNEL(held_relu6) {
  const long i = get_global_id(0);
  y[i] = anchor[i] >= 6 ? 6 : anchor[i] > 0 ? x[i] : 0;
}

HELD_KERNEL(held_leaky_relu) {
  const long i = get_global_id(0);
  y[i] = anchor[i] > 0 ? x[i] : x[i] / 100;
}

INLINE real held_hard_logistic(real x, real anchor) { return anchor <= -3 ? 0 : anchor >= 3 ? 1 : (x + 3) / 6; }

HELD_KERNEL(held_hard_sigmoid) {
  const long i = get_global_id(0);
  y[i] = held_hard_logistic(x[i], anchor[i]);
}

HELD_KERNEL(held_hard_swish) {
  const long i = get_global_id(0);
  y[i] = x[i] * held_hard_logistic(x[i], anchor[i]);
}

#ifdef WINDOW
HELD_KERNEL(held_max_pool) {
  const long i = get_global_id(0);
  const long plane = i / OUTPUT_SIZE * INPUT_SIZE + i % OUTPUT_CHANNELS;
  const int pixel = i % OUTPUT_SIZE / OUTPUT_CHANNELS;
  const int2 corner = (int2)(pixel % OUTPUT_WIDTH, pixel / OUTPUT_WIDTH) * STRIDE - PADDING;
  const int2 first = max(corner, 0), end = min(corner + WINDOW, (int2)(INPUT_WIDTH, INPUT_HEIGHT));
  long winner = -1;
  for (long row = first.y; row < end.y; ++row) {
    for (long column = first.x; column < end.x; ++column) {
      const long at = plane + (row * INPUT_WIDTH + column) * INPUT_CHANNELS;
      if (winner < 0 || anchor[at] > anchor[winner]) winner = at;
    }
  }
  y[i] = x[winner];
}
#endif
