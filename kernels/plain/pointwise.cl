// The functions of core/ir/ops/pointwise.hpp and their slopes, with a work-item for each element.
#include "common/activation.cl"
#include "common/lanes.cl"

// The order is that of ir::Formula::Kind.
enum { AFFINE, POWER, EXPONENTIAL, LOGARITHM, ERROR_FUNCTION, CLAMP, LEAKY, SOFTPLUS, STEP };

INLINE real value_at(real x, real a, real b) {
  switch (KIND) {
    case AFFINE: return a * x + b;
    case POWER: return pow(x, a);
    case EXPONENTIAL: return exp(x);
    case LOGARITHM: return log(x);
    case ERROR_FUNCTION: return erf(x);
    case CLAMP: return x < a ? a : x > b ? b : x;
    case LEAKY: return x < 0 ? a * x : x;
    case STEP: return x > 0;
    default: return (x < 0 ? 0 : x) + log1p(exp(-fabs(x)));
  }
}

INLINE real slope_at(real x, real a, real b) {
  switch (KIND) {
    case AFFINE: return a;
    case POWER: return a == 0 ? 0 : a * pow(x, a - 1);
    case EXPONENTIAL: return exp(x);
    case LOGARITHM: return 1 / x;
    case ERROR_FUNCTION: return exp(-x * x) * REAL_LITERAL(1.1283791670955126);
    case CLAMP: return x >= a && x <= b;
    case LEAKY: return x > 0 ? 1 : a;
    case STEP: return 0;
    default: return logistic(x);
  }
}

KERNEL void apply_formula(__global const storage* x, __global storage* y, long count, real a, real b) {
  const long i = get_global_id(0);
  if (i < count) y[i] = to_storage(value_at(to_real(x[i]), a, b));
}

KERNEL void formula_gradient(__global const storage* dy, __global const storage* x, __global storage* dx, long count,
                             real a, real b) {
  const long i = get_global_id(0);
  if (i < count) dx[i] = to_storage(to_real(dy[i]) * slope_at(to_real(x[i]), a, b));
}
