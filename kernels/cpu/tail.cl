// The elementwise ops that any kernel here can apply to a result on its way out: an Add, then an Activate or an
// ActivateGradient. They are arguments, not defines, so that one binary serves every combination.
#ifndef CPU_TAIL
#define CPU_TAIL
#include "common/activation.cl"
#include "cpu/exp.cl"

typedef struct {
  global const storage* addend;  // or null
  global const storage* saved;   // or null; if set, the function's gradient is applied in place of the function
  int function;                  // negative for none
} Tail;

#define TAIL_PARAMETERS global const storage *addend, global const storage *saved, int function
#define TAIL \
  { addend, saved, function }

// These are common/activation.cl's functions on vectors. The smooth ones are slow to compile, so only a build that
// needs one has it, as SMOOTH_FUNCTION.
#if SMOOTH_FUNCTION
INLINE vec wide_logistic(vec x) { return 1.0f / (1.0f + wide_exp(-x)); }
INLINE vec wide_hard_logistic(vec x) { return x < -3.0f ? (vec)0 : x > 3.0f ? (vec)1 : x / 6.0f + 0.5f; }
INLINE vec wide_density(vec x) { return wide_exp(-0.5f * x * x) * (0.5f * M_SQRT1_2_F * M_2_SQRTPI_F); }

// Abramowitz and Stegun's formula 26.2.17, which is within 7.5e-8. PoCL's erf() is several times slower.
INLINE vec wide_share_below(vec x) {
  const vec t = 1.0f / (1.0f + 0.2316419f * (x < 0.0f ? -x : x));
  const vec series = 0.319381530f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f)));
  const vec beyond = wide_density(x) * t * series;
  return x < 0.0f ? beyond : 1.0f - beyond;
}

INLINE vec wide_activate(int function, vec x) {
  if (SMOOTH_FUNCTION == ACTIVATION_SIGMOID) return wide_logistic(x);
  if (SMOOTH_FUNCTION == ACTIVATION_TANH) return tanh(x);
  if (SMOOTH_FUNCTION == ACTIVATION_HARD_SIGMOID) return wide_hard_logistic(x);
  if (SMOOTH_FUNCTION == ACTIVATION_HARD_SWISH) return x * wide_hard_logistic(x);
  return x * (SMOOTH_FUNCTION == ACTIVATION_SILU ? wide_logistic(x) : wide_share_below(x));
}

INLINE vec wide_gradient(int function, vec dy, vec saved) {
  if (SMOOTH_FUNCTION == ACTIVATION_SIGMOID) return dy * saved * (1.0f - saved);
  if (SMOOTH_FUNCTION == ACTIVATION_TANH) return dy * (1.0f - saved * saved);
  if (SMOOTH_FUNCTION == ACTIVATION_SILU) return dy * wide_logistic(saved) * (1.0f + saved * wide_logistic(-saved));
  if (SMOOTH_FUNCTION == ACTIVATION_HARD_SIGMOID) return fabs(saved) < 3.0f ? dy / 6.0f : (vec)0;
  if (SMOOTH_FUNCTION == ACTIVATION_HARD_SWISH) {
    return saved <= -3.0f ? (vec)0 : saved < 3.0f ? dy * (saved / 3.0f + 0.5f) : dy;
  }
  return dy * (wide_share_below(saved) + saved * wide_density(saved));
}
#else
INLINE vec wide_activate(int function, vec x) {
  if (function == ACTIVATION_LEAKY_RELU) return x < 0.0f ? x * LEAKY_SLOPE : x;
  const vec positive = x < 0.0f ? (vec)0 : x;
  if (function == ACTIVATION_RELU) return positive;
  return positive > 6.0f ? (vec)6 : positive;
}

INLINE vec wide_gradient(int function, vec dy, vec saved) {
  if (function == ACTIVATION_RELU) return saved > 0.0f ? dy : (vec)0;
  if (function == ACTIVATION_RELU6) return ((saved > 0.0f) & (saved < 6.0f)) ? dy : (vec)0;
  return saved > 0.0f ? dy : dy * LEAKY_SLOPE;
}
#endif

// Whether the tail is no more than an add and a clamp, which a product can apply to its sums in registers.
INLINE bool only_clamps(const Tail* tail) { return !tail->saved && tail->function <= ACTIVATION_RELU6; }

typedef struct {
  global const storage* addend;
  float low, high;
} Clamp;

INLINE Clamp clamp_of(const Tail* tail) {
  const Clamp clamp = {tail->addend, tail->function < 0 ? -INFINITY : 0,
                       tail->function == ACTIVATION_RELU6 ? 6 : INFINITY};
  return clamp;
}

INLINE vec apply_clamp(Clamp clamp, vec value, size_t at, int count) {
  if (clamp.addend) value += load_storage(clamp.addend + at, count);
  value = value < clamp.low ? (vec)clamp.low : value;
  return value > clamp.high ? (vec)clamp.high : value;
}

// `at` is the value's place in the output, and so in the tail's tensors.
INLINE vec apply_tail(const Tail* tail, vec value, size_t at, int count) {
  if (tail->addend) value += load_storage(tail->addend + at, count);
  if (tail->saved) return wide_gradient(tail->function, value, load_storage(tail->saved + at, count));
  return tail->function < 0 ? value : wide_activate(tail->function, value);
}

#endif
