// The parameters of the kernels for core/ir/ops/folded_norm.hpp, which gives the formulas.
// Biases are found from weights as they are stored, so that rounding a weight does not shift a mean.
#ifndef COMMON_FOLDED_NORM
#define COMMON_FOLDED_NORM
#include "common/step_state.cl"
#include "common/types.cl"

#define SIZE_PARAMETERS __global const StepState *state, int filters, int channels, long pixels

#define FOLD_PARAMETERS                                                                                      \
  SIZE_PARAMETERS, real eps, __global const storage *weight, __global const real *products,                  \
      __global const real *sums, __global const real *scale, __global const real *shift,                     \
      __global storage *folded_weight, __global real *folded_bias, __global real *covariances,               \
      __global real *inverse_deviations, __global real *mean_update, __global real *variance_update

// `slopes` passes f r dscale / n for each filter from one launch to the next.
#define FOLD_GRADIENT_PARAMETERS                                                                             \
  SIZE_PARAMETERS, __global const storage *weight, __global const real *sums,                                \
      __global const real *covariances, __global const real *inverse_deviations, __global const real *scale, \
      __global const real *dy_products, __global const real *dy_sums, __global real *dweight,                \
      __global real *dscale, __global real *dshift, __global storage *correction_weight,                     \
      __global real *correction_bias, __global real *slopes

INLINE real live_rows(__global const StepState* state, long pixels) { return max(state->live * pixels, 1L); }

INLINE void record_updates(__global real* mean_update, __global real* variance_update, int filter, int filters,
                           real mean, real variance, real rows, real live) {
  mean_update[filter] = rows < 2 ? 0 : live * mean;
  variance_update[filter] = rows < 2 ? 0 : live * variance * (rows / (rows - 1));
  if (filter == 0) mean_update[filters] = variance_update[filters] = rows < 2 ? 0 : live;
}

#endif
