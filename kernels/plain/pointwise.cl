// Pointwise and its gradient, with a work-item for each element.
#include "common/formula.cl"
#include "common/lanes.cl"

KERNEL void apply_formula(__global const storage* x, __global storage* y, long count, real a, real b) {
  const long i = get_global_id(0);
  if (i < count) y[i] = to_storage(value_at(KIND, to_real(x[i]), a, b));
}

KERNEL void formula_gradient(__global const storage* dy, __global const storage* x, __global storage* dx, long count,
                             real a, real b) {
  const long i = get_global_id(0);
  if (i < count) dx[i] = to_storage(to_real(dy[i]) * slope_at(KIND, to_real(x[i]), a, b));
}
