// Updates one bucket. Weights, gradients, optimizer state and rounded copies share one layout.
// Under BY_TENSOR each tensor has a rule of its own. Otherwise the one rule is compiled in.
#include "common/update_step.cl"

typedef struct {
  int step, non_finite;
  float loss_sum, correct, samples, gradient_norm;
  int updates, overflowed;
  LossScale loss_scale;
} StepOutcome;

// Every replica judges the same allreduced gradient, so all keep the same scale. The cap keeps it finite where the
// gradient is zero.
INLINE LossScale next_scale(LossScale scale, Step step) {
  if (step.overflowed) return (LossScale){scale.factor / 2, 0};
  if (!IN_F16 || !step.moves) return scale;
  if (scale.steps_held + 1 < STEPS_TO_DOUBLE) return (LossScale){scale.factor, scale.steps_held + 1};
  return (LossScale){fmin(scale.factor * 2, 0x1p32f), 0};
}

// `sums` holds the sample-weighted sums, then the samples.
INLINE void move_statistic(Tile tile, global float* statistic, const global float* sums) {
  const float samples = sums[tile.count];
  for (int i = get_local_id(0); i < tile.count && samples > 0; i += GROUP_SIZE) {
    statistic[i] += tile.rate * (sums[i] / samples - statistic[i]);
  }
}

// A total as it would be if each sample counted once.
INLINE float over_samples(const global float* totals, int sum, int count) {
  return totals[count] > 0 ? totals[sum] / totals[count] * totals[TOTAL_SAMPLES] : totals[sum];
}

// A weight becomes kept * weight - size * direction.
typedef struct {
  float kept, size;
} Move;

INLINE Move move_of(Settings s, float learning_rate, float decay) {
  return (Move){s.rule.decoupled_decay ? 1 - learning_rate * decay : 1,
                s.rule.adam ? learning_rate / s.bias1 : learning_rate};
}

// The same for a tensor whose step follows its norms. One that is all zeros, or has no gradient, is not scaled.
INLINE Move scaled_move(Settings* s, float learning_rate, float decay, Norms norms) {
  const Rule rule = s->rule;
  const bool has_ratio = norms.weights > 0 && norms.direction > 0;
  if (rule.scaling == LARS && has_ratio)
    s->trust = rule.trust_coefficient * norms.weights / (norms.direction + decay * norms.weights);
  if (rule.scaling == LAMB && has_ratio) learning_rate *= norms.weights / norms.direction;
  Move move = move_of(*s, learning_rate, decay);
  if (rule.scaling == MUON) move.size *= sqrt(fmax(1.0f, (float)rule.rows / rule.columns));
  if (rule.renormalize && norms.weights > 0) move.kept *= sqrt((float)rule.rows) / norms.weights;
  return move;
}

INLINE floats from_matrix(const global storage* matrix, Rule rule, int first_element) {
  float values[WIDTH];
  for (int i = 0; i < WIDTH; ++i) {
    const int element = first_element + i;
    values[i] = element < rule.rows * rule.columns ? to_real(matrix[matrix_index(rule, element)]) : 0;
  }
  return WIDE(vload)(0, values);
}

// `outcomes` is null for all launches but one.
TILE_KERNEL void apply_gradients(STEP_PARAMETERS, global WIDE(ushort) * restrict rounded_copies,
                                 const global storage* matrix, global StepOutcome* outcomes, int stop_on_non_finite,
                                 float momentum, float share1, float share2, float eps) {
  local floats lanes[LANE_VECTORS];
  const int own_tile = first_tile + get_group_id(0);
  Tile tile = {0};
  if (own_tile < end_tile) tile = tiles[own_tile];
  const Step step = JUDGE_STEP(lanes);
  if (outcomes != 0 && get_global_id(0) == 0) {
    const global float* totals = last_gradients + totals_offset;
    const LossScale scale = next_scale(progress[PROGRESS_BEFORE].loss_scale, step);
    progress[PROGRESS_AFTER] = (Progress){step.updates, step.non_finite && !step.overflowed && stop_on_non_finite, scale};
    outcomes[state->step % OUTCOME_SLOTS] = (StepOutcome){
        state->step, step.non_finite, over_samples(totals, TOTAL_LOSS, TOTAL_WEIGHT),
        over_samples(totals, TOTAL_CORRECT, TOTAL_LABELLED), totals[TOTAL_SAMPLES], step.norm, step.updates,
        step.overflowed, scale};
  }
  if (!step.moves) return;

  const Rule common_rule = {ADAM, DECOUPLED_DECAY, MOMENTUM, NESTEROV, momentum, share1, share2, eps, 1};
  const Settings common = settings_of(common_rule, step);
  for (int index = own_tile; index < end_tile; index += get_num_groups(0)) {
    if (index != own_tile) tile = tiles[index];
    const size_t start = tile.offset / WIDTH;
    if (tile.kind == STATISTIC) {
      move_statistic(tile, (global float*)(weights + start), (const global float*)(gradients + start));
      continue;
    }
#if BY_TENSOR
    const Rule rule = rules[tile.rule];
    if (tile.kind == WAITING || (rule.scaling == MUON && matrix == 0)) continue;
    Settings s = settings_of(rule, step);
    const float rate = step.learning_rate * rule.lr_factor;
    const Move move = rule.scaling ? scaled_move(&s, rate, tile.rate, norms[tile.rule]) : move_of(s, rate, tile.rate);
#else
    const Settings s = common;
    const Move move = move_of(s, step.learning_rate, tile.rate);
#endif
#pragma unroll 2
    for (int i = get_local_id(0); i < VECTOR_COUNT(tile.count); i += GROUP_SIZE) {
      const size_t at = start + i;
      floats weight = weights[at];
      floats direction = direction_of(weight, gradients[at], tile.rate, s, first_state, second_state, at, true);
      if (s.rule.scaling == MUON) direction = from_matrix(matrix, s.rule, at * WIDTH - tiles[first_tile].offset);
      weight = move.kept * weight - move.size * direction;
      weights[at] = weight;
      if (rounded_copies != 0) store_rounded(weight, at, rounded_copies);
    }
  }
}
