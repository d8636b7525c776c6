// Gather and Scatter of core/ir/ops/view.hpp, with a work-item for each element written. The view has AXES axes.
// One step along an axis is `stride` elements in x and `step` elements in y.
#include "common/lanes.cl"
#include "common/step_state.cl"

#if SHARED
typedef real viewed;
#define FROM_VIEWED(value) (value)
#define TO_VIEWED(value) (value)
#else
typedef storage viewed;
#define FROM_VIEWED to_real
#define TO_VIEWED to_storage
#endif

typedef struct {
  int size, stride, step;
} Axis;

#define EACH_AXIS(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7)
#define AXIS_PARAMETERS(i) int size##i, int stride##i, int step##i
#define AXIS(i) {size##i, stride##i, step##i}
#define VIEW_PARAMETERS long count, int x_size, int y_size, int offset, EACH_AXIS(AXIS_PARAMETERS)

KERNEL void gather(__global const viewed* x, __global storage* y, VIEW_PARAMETERS) {
  const Axis axes[] = {EACH_AXIS(AXIS)};
  const long i = get_global_id(0), sample = i / y_size;
  if (i >= count) return;
  int rest = i - sample * y_size, at = offset;
#pragma unroll
  for (int a = AXES - 1; a >= 0; --a) {
    at += rest % axes[a].size * axes[a].stride;
    rest /= axes[a].size;
  }
  y[i] = to_storage(FROM_VIEWED(x[(SHARED ? 0 : sample * x_size) + at]));
}

// The axes come by falling stride, so those that repeat are last. A shared x gets a row for each sample, to be added up.
KERNEL void scatter(__global const storage* y, __global viewed* x, __global const StepState* state, VIEW_PARAMETERS) {
  const Axis axes[] = {EACH_AXIS(AXIS)}, last = axes[AXES - 1];
  const long i = get_global_id(0), sample = i / x_size;
  if (i >= count) return;
  int rest = i - sample * x_size - offset, first = 0, runs = 1;
  bool picked = rest >= 0 && sample < state->live;
#pragma unroll
  for (int a = 0; a < AXES; ++a) {
    if (axes[a].stride == 0) {
      if (a < AXES - 1) runs *= axes[a].size;
      continue;
    }
    const int index = rest / axes[a].stride;
    picked = picked && index < axes[a].size;
    rest -= index * axes[a].stride;
    if (picked) first += index * axes[a].step;
  }

  y += sample * y_size + first;
  real sum = 0;
  for (int run = 0; run < runs && picked && rest == 0; ++run) {
    int at = 0, left = run;
#pragma unroll
    for (int a = AXES - 2; a >= 0; --a) {
      if (axes[a].stride != 0) continue;
      at += left % axes[a].size * axes[a].step;
      left /= axes[a].size;
    }
    for (int k = 0; k < (last.stride == 0 ? last.size : 1); ++k) sum += to_real(y[at + k * last.step]);
  }
  x[i] = TO_VIEWED(sum);
}
