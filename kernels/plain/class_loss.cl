// Cross-entropy with weights, left-out targets and a Dice term: over a sigmoid if BINARY, and else over a softmax.
// Targets are floats if MASKS, and else Labels. WEIGHTS lists one weight, or one for each channel.
// FOCAL_GAMMA, if defined, makes it the focal loss.
#include "common/losses.cl"
#include "common/slices.cl"

__constant real weights[] = {WEIGHTS};

INLINE real weight_of(int c) { return weights[c % (int)(sizeof(weights) / sizeof(real))]; }
INLINE real sigmoid_of(real x) { return 1 / (1 + exp(-x)); }
INLINE real softplus(real x) { return fmax(x, (real)0) + log1p(exp(-fabs(x))); }

#ifdef FOCAL_GAMMA
// For a probability p: what scales its term, -log p, and what scales that term's slope.
INLINE real focus(real log_p) { return pow(fabs(expm1(log_p)), FOCAL_GAMMA); }
INLINE real focused_slope(real log_p) {
  return log_p == 0 ? 0 : focus(log_p) * (1 + FOCAL_GAMMA * exp(log_p) * log_p / expm1(log_p));
}
#else
INLINE real focus(real log_p) { return 1; }
INLINE real focused_slope(real log_p) { return 1; }
#endif

#if MASKS
typedef float Target;
INLINE Label label_of(float target, int classes) {
  const int c = target >= 0 && target < classes ? (int)target : -1;
  return (Label){c, c, 0};
}
#else
typedef Label Target;
INLINE Label label_of(Label target, int classes) { return target; }
#endif

INLINE real log_sum_of(__global const storage* scores, int width) {
  real maximum = -INFINITY, sum = 0;
  for (int c = 0; c < width; ++c) maximum = fmax(maximum, to_real(scores[c]));
  for (int c = 0; c < width; ++c) sum += exp(to_real(scores[c]) - maximum);
  return maximum + log(sum);
}

// Sums over one sample's pixels for one class, with probabilities p and targets t. Its Dice score is
// (2 common + 1) / (both + 1).
typedef struct {
  real common;  // p t
  real both;    // p + t
  real weight;  // in the cross-entropy
} Overlap;

// What one class's Dice loss is multiplied by.
INLINE real dice_scale(__global const Overlap* overlaps, real dice, int width) {
  real weight = 0;
  for (int c = 0; c < width; ++c) weight += overlaps[c].weight;
  return dice * weight / width;
}
INLINE real dice_loss(Overlap o) { return 1 - (2 * o.common + 1) / (o.both + 1); }
INLINE real dice_slope(Overlap o, real target) { return (1 - dice_loss(o) - 2 * target) / (o.both + 1); }

// `overlaps` is [sample][class], or null for no Dice term.
#define CLASS_LOSS_PARAMETERS                                                                                \
  __global const storage *scores, __global const Target *targets, __global const Overlap *overlaps, real dice, \
      __global storage *dscores, long pixels, __global real *totals, __global const StepState *state, int samples, \
      int width, int lanes

#if BINARY
KERNEL void binary_cross_entropy(CLASS_LOSS_PARAMETERS) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(state->live * pixels, width, lanes);
  const real share = (real)1 / (pixels * width), gain = over_scaled_batch(share, state);
  const long own = row.index / pixels * width;
  const bool has_dice = overlaps && row.width != 0;
  const real scale = has_dice ? dice_scale(overlaps + own, dice, width) : 0;
  real loss = 0, labelled = 0;
  FOR_COLUMNS(c, row) {
    const real score = to_real(scores[row.start + c]), target = targets[target_index(row.index, c, width, pixels)];
    const real yes = sigmoid_of(score), no = sigmoid_of(-score), positive = weight_of(c) * target;
    real slope = (1 - target) * yes - positive * no, term = (1 - target) * softplus(score) + positive * softplus(-score);
#ifdef FOCAL_GAMMA
    // As in torchvision, a soft target has one factor, from the probability of a miss.
    const real miss = target * no + (1 - target) * yes, factor = pow(miss, FOCAL_GAMMA);
    slope = miss > 0 ? factor * (slope + FOCAL_GAMMA * term * (1 - 2 * target) * (yes * no / miss)) : 0;
    term *= factor;
#endif
    if (has_dice) slope += scale * dice_slope(overlaps[own + c], target) * yes * no;
    if (has_dice && row.index % pixels == 0) loss += scale * dice_loss(overlaps[own + c]);
    const bool counts = !(target < 0);
    if (counts) loss += term, labelled += 1;
    dscores[row.start + c] = to_storage(counts ? slope * gain : 0);
  }
  clear_padding(dscores, row, samples * pixels, width);
  loss = sum_group(loss, slots) * share;
  labelled = sum_group(labelled, slots) * share;
  store_totals(totals, loss, 0, labelled, labelled, state);
}
#else
INLINE real weighted_target(Label label, int c, real smoothing, real labelled, int width) {
  return weight_of(c) * ((1 - smoothing) * share_of(label, c) + smoothing * labelled / width);
}

// The weights' mean is 1, so smoothing adds just `smoothing` to the sum of a row's weighted targets.
KERNEL void weighted_cross_entropy(real smoothing, CLASS_LOSS_PARAMETERS) {
  __local real slots[GROUP_SIZE];
  const Row row = row_of(state->live * pixels, width, lanes);
  Label label = {-1, -1, 0};
  if (row.width != 0) label = label_of(targets[row.index], width);
  const real first = label.first < 0 ? 0 : 1 - (real)label.second_share;
  const real second = label.second < 0 ? 0 : (real)label.second_share, labelled = first + second;
  const real weight = first * weight_of(max(label.first, 0)) + second * weight_of(max(label.second, 0));
  const real maximum = row_maximum(scores, row, slots), sum = row_exponentials(scores, maximum, row, slots);
  const int winner = row_winner(scores, maximum, row, slots);

  const long own = row.index / pixels * width;
  const bool has_dice = overlaps && row.width != 0;
  const real scale = has_dice ? dice_scale(overlaps + own, dice, width) : 0;
  real loss = 0, mean_slope = 0;
  if (has_dice) {
    FOR_COLUMNS(c, row) {
      const real probability = exp(to_real(scores[row.start + c]) - maximum) / sum;
      mean_slope += probability * dice_slope(overlaps[own + c], share_of(label, c));
      if (row.index % pixels == 0) loss += scale * dice_loss(overlaps[own + c]);
    }
  }
  mean_slope = sum_lanes(mean_slope, row.slot, row.lanes, slots);

  const real log_sum = log(sum);
#ifdef FOCAL_GAMMA
  real all_targets = 0;
  FOR_COLUMNS(c, row) {
    const real target = weighted_target(label, c, smoothing, labelled, width);
    if (target != 0) all_targets += target * focused_slope(to_real(scores[row.start + c]) - maximum - log_sum);
  }
  all_targets = sum_lanes(all_targets, row.slot, row.lanes, slots);
#else
  const real all_targets = (1 - smoothing) * weight + smoothing * labelled;
#endif
  const real share = (real)1 / pixels, gain = over_scaled_batch(share, state);
  FOR_COLUMNS(c, row) {
    const real shifted = to_real(scores[row.start + c]) - maximum, probability = exp(shifted) / sum;
    real target = weighted_target(label, c, smoothing, labelled, width);
    if (target != 0) {
      loss += target * focus(shifted - log_sum) * (log_sum - shifted);
      target *= focused_slope(shifted - log_sum);
    }
    real slope = probability * all_targets - target;
    if (has_dice) slope += scale * probability * (dice_slope(overlaps[own + c], share_of(label, c)) - mean_slope);
    dscores[row.start + c] = to_storage(labelled > 0 ? slope * gain : 0);
  }
  clear_padding(dscores, row, samples * pixels, width);
  const real once = row.lane == 0 ? share : 0;
  loss = sum_group(loss, slots) * share;
  const real correct = sum_group(once * share_of(label, winner), slots), all_weight = sum_group(once * weight, slots);
  store_totals(totals, loss, correct, all_weight, sum_group(once * labelled, slots), state);
}
#endif

#if MASKS
// A pixel's probability of a class is exp(score - log_sum), or for a sigmoid 1 / (1 + exp(-score)).
KERNEL void find_log_sums(__global const storage* scores, __global real* log_sums, __global const StepState* state,
                          long pixels, int width) {
  const long row = get_global_id(0);
  if (!BINARY && row < state->live * pixels) log_sums[row] = log_sum_of(scores + row * width, width);
}

// `partials` is [slice][sample][class], and a slice is a run of each sample's pixels.
KERNEL void slice_overlaps(__global const storage* scores, __global const float* targets,
                           __global const real* log_sums, __global Overlap* partials, int samples, SLICE_PARAMETERS) {
  const Strip strip = strip_of(get_global_id(0), pixels, samples * channels, slice_rows);
  if (strip.slice >= slices) return;
  const int sample = strip.channel / channels, c = strip.channel % channels;
  Overlap sums = {0, 0, 0};
  for (long pixel = strip.first_row; pixel < strip.end_row && sample < state->live; ++pixel) {
    const long row = sample * pixels + pixel;
    const real score = to_real(scores[row * channels + c]);
#if BINARY
    const real target = targets[strip.channel * pixels + pixel], probability = sigmoid_of(score), weight = 1;
    if (target < 0) continue;
#else
    const int label = label_of(targets[row], channels).first;
    const real target = label == c, probability = exp(score - log_sums[row]), weight = target * weight_of(c);
    if (label < 0) continue;
#endif
    sums.common += probability * target, sums.both += probability + target, sums.weight += weight;
  }
  partials[get_global_id(0)] = sums;
}

// Writes a PixelVerdict of core/ir/ops/loss.hpp for each pixel.
KERNEL void score_pixels(__global const storage* scores, __global const float* masks, __global float* verdicts,
                         __global const StepState* state, long pixels, int width) {
  const long row = get_global_id(0);
  if (row >= state->live * pixels) return;
  scores += row * width;
#if BINARY
  const real score = to_real(scores[0]), target = masks[row];
  const int classes = 2, label = target < 0 ? -1 : target > 0.5f, predicted = score > 0;
  const real loss = (1 - target) * softplus(score) + target * softplus(-score);
#else
  const int classes = width, label = label_of(masks[row], width).first;
  int predicted = 0;
  for (int c = 1; c < width; ++c) predicted = to_real(scores[c]) > to_real(scores[predicted]) ? c : predicted;
  const real loss = log_sum_of(scores, width) - to_real(scores[max(label, 0)]);
#endif
  verdicts[2 * row] = label < 0 ? -1 : label * classes + predicted;
  verdicts[2 * row + 1] = label < 0 ? 0 : loss;
}
#endif
