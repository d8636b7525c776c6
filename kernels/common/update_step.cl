// What the kernels that follow the gradient's norm share: whether the step is applied, and the direction in which each
// rule moves a weight. The arithmetic is PyTorch's.
#ifndef COMMON_UPDATE_STEP
#define COMMON_UPDATE_STEP
#include "common/update_tiles.cl"

// These mirror core/ir/ops/update.hpp.
enum { NO_SCALING, LARS, LAMB, MUON };

typedef struct {
  int adam, decoupled_decay, has_momentum, nesterov;
  float momentum, share1, share2, eps;
  float lr_factor;
  int missed_updates;
  int scaling;
  float trust_coefficient;
  int renormalize;
  int rows, columns;
  int first_tile, end_tile;
} Rule;

typedef struct {
  float weights, direction;
} Norms;

#define STEP_PARAMETERS                                                                                    \
  const global Tile *tiles, int first_tile, int end_tile, const global floats *gradients,                  \
      global floats *restrict weights, global floats *restrict first_state,                                \
      global floats *restrict second_state, const global floats *partials, int partial_count,              \
      const global float *last_gradients, ulong totals_offset, const global StepState *state,              \
      global Progress *progress, float clip_norm, const global Rule *rules, const global Norms *norms

// What holds for the whole model in this step.
typedef struct {
  float norm, gradient_scale, learning_rate;
  int non_finite, moves, updates, overflowed;
} Step;

// Each work-group adds up the whole model's partial norms, which costs less than another launch would.
INLINE Step judge_step(const global floats* partials, int partial_count, const global float* totals,
                       const global StepState* state, const global Progress* progress, float clip_norm,
                       local floats* lanes) {
  // These loads come first, so that they overlap the sum.
  const float loss = totals[TOTAL_LOSS], samples = totals[TOTAL_SAMPLES], learning_rate = state->learning_rate;
  const float divisor = totals[TOTAL_WEIGHT] > 0 ? totals[TOTAL_WEIGHT] : samples;
  const int batch_samples = state->batch_samples;
  const Progress before = progress[PROGRESS_BEFORE];

  const float squares = group_sum(partials, VECTOR_COUNT(partial_count), false, lanes);
  const float loss_factor = IN_F16 ? before.loss_scale.factor : 1;
  const float rescale = samples > 0 ? batch_samples / divisor / loss_factor : 0;
  const float norm = sqrt(squares) * rescale;
  const bool non_finite = before.stopped || (samples != 0 && !(isfinite(norm) && isfinite(loss)));
  const bool moves = !non_finite && samples > 0;
  const bool overflowed = non_finite && !before.stopped && isfinite(loss) && loss_factor > 1;
  return (Step){norm, rescale * fmin(1.0f, clip_norm / (norm + 1e-6f)), learning_rate, non_finite, moves,
                before.updates + moves, overflowed};
}

#define JUDGE_STEP(lanes) \
  judge_step(partials, partial_count, last_gradients + totals_offset, state, progress, clip_norm, lanes)

// What is the same for every element of a tensor.
typedef struct {
  Rule rule;
  float gradient_scale;
  float bias1, root_of_bias2;  // Adam's corrections
  float trust;                 // LARS's factor of the gradient
} Settings;

// 1 - (1 - share)^steps, with no cancellation and no pow(), whose last bits differ between devices.
INLINE float bias_correction(float share, int steps) {
  float result = 0;
  for (; steps > 0; steps /= 2) {
    if (steps % 2 == 1) result += share * (1 - result);
    share += share * (1 - share);
  }
  return result;
}

INLINE Settings settings_of(Rule rule, Step step) {
  Settings settings = {rule, step.gradient_scale, 1, 1, 1};
  if (rule.adam) {
    settings.bias1 = bias_correction(rule.share1, step.updates - rule.missed_updates);
    settings.root_of_bias2 = sqrt(bias_correction(rule.share2, step.updates - rule.missed_updates));
  }
  return settings;
}

// What the step size multiplies. Adam's is not yet divided by bias1. With `commits`, the optimizer's state moves on.
INLINE floats direction_of(floats weight, floats gradient, float decay, Settings s, global floats* first,
                           global floats* second, size_t at, bool commits) {
  gradient *= s.gradient_scale;
  if (!s.rule.decoupled_decay) gradient += decay * weight;
  if (s.rule.adam) {
    const floats old_mean = first[at], old_square = second[at];
    const floats mean = old_mean + s.rule.share1 * (gradient - old_mean);
    const floats square = old_square + s.rule.share2 * (gradient * gradient - old_square);
    if (commits) {
      first[at] = mean;
      second[at] = square;
    }
    const floats spread = sqrt(square) / s.root_of_bias2 + s.rule.eps;
    return spread == 0 ? (floats)0 : mean / spread;
  }
  gradient *= s.trust;
  if (!s.rule.has_momentum) return gradient;
  const floats velocity = s.rule.momentum * first[at] + gradient;
  if (commits) first[at] = velocity;
  return s.rule.nesterov ? gradient + s.rule.momentum * velocity : velocity;
}

// Where a tensor's element lies in Muon's matrix, which is never taller than wide.
INLINE int matrix_index(Rule rule, int element) {
  return rule.rows <= rule.columns ? element : element % rule.columns * rule.rows + element / rule.columns;
}

#endif
