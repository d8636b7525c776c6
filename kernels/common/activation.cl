// Each activation and its derivative. Where `function` is a constant, the compiler keeps only that case.
#ifndef COMMON_ACTIVATION
#define COMMON_ACTIVATION
#include "common/types.cl"

// The order is that of ir::Activation.
#define ACTIVATION_RELU 0
#define ACTIVATION_RELU6 1
#define ACTIVATION_LEAKY_RELU 2
#define ACTIVATION_SIGMOID 3
#define ACTIVATION_TANH 4
#define ACTIVATION_SILU 5
#define ACTIVATION_GELU 6
#define ACTIVATION_HARD_SIGMOID 7
#define ACTIVATION_HARD_SWISH 8

#if STORAGE_F64
#define REAL_LITERAL(digits) digits
#else
#define REAL_LITERAL(digits) digits##f
#endif
#define LEAKY_SLOPE REAL_LITERAL(0.01)

INLINE real logistic(real x) { return 1 / (1 + exp(-x)); }
INLINE real hard_logistic(real x) { return x < -3 ? 0 : x > 3 ? 1 : x / 6 + REAL_LITERAL(0.5); }
INLINE real normal_share_below(real x) { return (1 + erf(x * REAL_LITERAL(0.70710678118654752))) / 2; }
INLINE real normal_density(real x) { return exp(-x * x / 2) * REAL_LITERAL(0.39894228040143268); }

// A NaN stays a NaN, so that a run that diverges is noticed.
INLINE real activate(int function, real x) {
  switch (function) {
    case ACTIVATION_RELU: return x < 0 ? 0 : x;
    case ACTIVATION_RELU6: return x < 0 ? 0 : x > 6 ? 6 : x;
    case ACTIVATION_LEAKY_RELU: return x < 0 ? LEAKY_SLOPE * x : x;
    case ACTIVATION_SIGMOID: return logistic(x);
    case ACTIVATION_TANH: return tanh(x);
    case ACTIVATION_SILU: return x * logistic(x);
    case ACTIVATION_HARD_SIGMOID: return hard_logistic(x);
    case ACTIVATION_HARD_SWISH: return x * hard_logistic(x);
    default: return x * normal_share_below(x);
  }
}

// A mask's bit, for relu and relu6. The input and the output give the same answer.
INLINE bool passes_gradient(int function, real value) { return value > 0 && (function == ACTIVATION_RELU || value < 6); }

// `saved` is the output of the first five functions, and the input of the others.
INLINE real activate_gradient(int function, real dy, real saved) {
  switch (function) {
    case ACTIVATION_RELU:
    case ACTIVATION_RELU6: return passes_gradient(function, saved) ? dy : 0;
    case ACTIVATION_LEAKY_RELU: return saved > 0 ? dy : LEAKY_SLOPE * dy;
    case ACTIVATION_SIGMOID: return dy * saved * (1 - saved);
    case ACTIVATION_TANH: return dy * (1 - saved * saved);
    case ACTIVATION_SILU: return dy * logistic(saved) * (1 + saved * logistic(-saved));
    case ACTIVATION_HARD_SIGMOID: return fabs(saved) < 3 ? dy / 6 : 0;
    case ACTIVATION_HARD_SWISH: return saved <= -3 ? 0 : saved < 3 ? dy * (saved / 3 + REAL_LITERAL(0.5)) : dy;
    default: return dy * (normal_share_below(saved) + saved * normal_density(saved));
  }
}

#endif
