// The functions of core/ir/ops/pointwise.hpp and their slopes. Where `kind` is a constant, only its case is kept.
#include "common/activation.cl"

// The order is that of ir::Formula::Kind.
enum { AFFINE, POWER, EXPONENTIAL, LOGARITHM, ERROR_FUNCTION, CLAMP, LEAKY, SOFTPLUS, STEP };

// pow takes longer than moving a value does, and models mostly use these exponents.
INLINE real raised(real x, real exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == -1) return 1 / x;
  if (exponent == -2) return 1 / (x * x);
  if (exponent == REAL_LITERAL(0.5)) return sqrt(x);
  if (exponent == REAL_LITERAL(-0.5)) return 1 / sqrt(x);
  return pow(x, exponent);
}

INLINE real value_at(int kind, real x, real a, real b) {
  switch (kind) {
    case AFFINE: return a * x + b;
    case POWER: return raised(x, a);
    case EXPONENTIAL: return exp(x);
    case LOGARITHM: return log(x);
    case ERROR_FUNCTION: return erf(x);
    case CLAMP: return x < a ? a : x > b ? b : x;
    case LEAKY: return x < 0 ? a * x : x;
    case STEP: return x > 0;
    default: return (x < 0 ? 0 : x) + log1p(exp(-fabs(x)));
  }
}

INLINE real slope_at(int kind, real x, real a, real b) {
  switch (kind) {
    case AFFINE: return a;
    case POWER: return a == 0 ? 0 : a * raised(x, a - 1);
    case EXPONENTIAL: return exp(x);
    case LOGARITHM: return 1 / x;
    case ERROR_FUNCTION: return exp(-x * x) * REAL_LITERAL(1.1283791670955126);
    case CLAMP: return x >= a && x <= b;
    case LEAKY: return x > 0 ? 1 : a;
    case STEP: return 0;
    default: return logistic(x);
  }
}
