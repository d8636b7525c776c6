// Updates one bucket, with PyTorch's arithmetic. Weights, gradients, optimizer state and bf16 copies share one layout.
// Each work-group first adds up the whole model's partial norms, which costs less than another launch would.
#include "common/update_tiles.cl"

typedef struct {
  int step, non_finite;
  float loss_sum, correct, samples, gradient_norm;
  int updates;
} StepOutcome;

// What is the same for every element of a step.
typedef struct {
  float gradient_scale, learning_rate;
  float momentum;                  // SGD
  float share1, share2, eps;       // Adam; a share is 1 - beta
  float step_size, root_of_bias2;  // Adam, after bias correction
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

INLINE floats updated(floats weight, floats gradient, float decay, Settings s, global floats* first,
                      global floats* second, size_t at) {
  gradient *= s.gradient_scale;
#if DECOUPLED_DECAY
  weight *= 1 - s.learning_rate * decay;
#else
  gradient += decay * weight;
#endif
#if ADAM
  const floats old_mean = first[at], old_square = second[at];
  const floats mean = old_mean + s.share1 * (gradient - old_mean);
  const floats square = old_square + s.share2 * (gradient * gradient - old_square);
  first[at] = mean;
  second[at] = square;
  const floats spread = sqrt(square) / s.root_of_bias2 + s.eps;
  return spread == 0 ? weight : weight - s.step_size * (mean / spread);
#else
#if MOMENTUM
  const floats velocity = s.momentum * first[at] + gradient;
  first[at] = velocity;
  gradient = NESTEROV ? gradient + s.momentum * velocity : velocity;
#endif
  return weight - s.learning_rate * gradient;
#endif
}

INLINE WIDE(ushort) rounded_to_bf16(floats values) {
  const WIDE(uint) bits = WIDE(as_uint)(values);
  const WIDE(uint) rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return WIDE(convert_ushort)(isnan(values) ? (WIDE(uint))0x7fc0 : rounded);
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

// `outcomes` is null for all buckets but one.
kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void apply_gradients(
    const global Tile* tiles, int first_tile, int end_tile, const global floats* gradients,
    global floats* restrict weights, global WIDE(ushort) * restrict bf16_copies, global floats* restrict first_state,
    global floats* restrict second_state, const global floats* partials, int partial_count,
    const global float* last_gradients, ulong totals_offset, const global StepState* state, global Progress* progress,
    global StepOutcome* outcomes, int stop_on_non_finite, float clip_norm, float momentum, float share1, float share2,
    float eps) {
  local floats lanes[LANE_VECTORS];
  // These loads come first, so that they overlap the sum.
  const global float* totals = last_gradients + totals_offset;
  const float loss = totals[TOTAL_LOSS], samples = totals[TOTAL_SAMPLES], learning_rate = state->learning_rate;
  const float divisor = totals[TOTAL_WEIGHT] > 0 ? totals[TOTAL_WEIGHT] : samples;
  const int batch_samples = state->batch_samples, own_tile = first_tile + get_group_id(0);
  const Progress before = progress[PROGRESS_BEFORE];
  Tile tile = {0};
  if (own_tile < end_tile) tile = tiles[own_tile];

  const float squares = group_sum(partials, VECTOR_COUNT(partial_count), false, lanes);
  const float rescale = samples > 0 ? batch_samples / divisor : 0;
  const float norm = sqrt(squares) * rescale;
  const bool non_finite = before.stopped || (samples != 0 && !(isfinite(norm) && isfinite(loss)));
  const bool moves = !non_finite && samples > 0;
  const int updates = before.updates + moves;
  if (outcomes != 0 && get_global_id(0) == 0) {
    progress[PROGRESS_AFTER] = (Progress){updates, non_finite && stop_on_non_finite};
    outcomes[state->step % OUTCOME_SLOTS] = (StepOutcome){
        state->step, non_finite, over_samples(totals, TOTAL_LOSS, TOTAL_WEIGHT),
        over_samples(totals, TOTAL_CORRECT, TOTAL_LABELLED), samples, norm, updates};
  }
  if (!moves) return;

  Settings settings = {rescale * fmin(1.0f, clip_norm / (norm + 1e-6f)), learning_rate, momentum, share1, share2, eps};
#if ADAM
  settings.step_size = settings.learning_rate / bias_correction(share1, updates);
  settings.root_of_bias2 = sqrt(bias_correction(share2, updates));
#endif
  for (int index = own_tile; index < end_tile; index += get_num_groups(0)) {
    if (index != own_tile) tile = tiles[index];
    const size_t start = tile.offset / WIDTH;
    if (tile.is_statistic) {
      move_statistic(tile, (global float*)(weights + start), (const global float*)(gradients + start));
      continue;
    }
#pragma unroll 2
    for (int i = get_local_id(0); i < VECTOR_COUNT(tile.count); i += GROUP_SIZE) {
      const size_t at = start + i;
      const floats weight = updated(weights[at], gradients[at], tile.rate, settings, first_state, second_state, at);
      weights[at] = weight;
      if (bf16_copies != 0) bf16_copies[at] = rounded_to_bf16(weight);
    }
  }
}
