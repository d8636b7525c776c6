// The functions of core/ir/ops/pointwise.hpp and their slopes. Where `kind` is a constant, only its case is kept.
#include "common/activation.cl"

// The order is that of ir::Formula::Kind.
enum { AFFINE, POWER, EXPONENTIAL, LOGARITHM, ERROR_FUNCTION, CLAMP, LEAKY, SOFTPLUS, STEP };

INLINE real value_at(int kind, real x, real a, real b) {
  switch (kind) {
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

INLINE real slope_at(int kind, real x, real a, real b) {
  switch (kind) {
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
