// Group normalisation, with `moments` [samples][groups][2]. A work-item takes a strip of whole groups in one sample.
// Its passes sum by channel, and the few sums of each group are then joined. Grid: strips, samples.
#include "cpu/vector.cl"

#define GROUP_PARAMETERS global const StepState *state, int pixels, int channels, int depth, int strip, float eps
#define PIXELS_AT_ONCE 256  // sums go in two levels, since a long one in f32 loses digits

typedef union {
  vec all[STRIP / WIDTH];
  float channel[STRIP];
} ByChannel;

// The sums over the pixels of `a - a_origin`, and of that times `b - b_origin`.
APART void sum_by_channel(global const storage* a, const ByChannel* a_origin, global const storage* b,
                          const ByChannel* b_origin, int pixels, int channels, int width, ByChannel* plain,
                          ByChannel* weighted) {
  EACH_VECTOR(width) plain->all[v] = weighted->all[v] = 0;
  for (int first = 0; first < pixels; first += PIXELS_AT_ONCE) {
    vec sums[STRIP / WIDTH], products[STRIP / WIDTH];
    EACH_VECTOR(width) sums[v] = products[v] = 0;
    for (int pixel = first; pixel < min(pixels, first + PIXELS_AT_ONCE); ++pixel, a += channels, b += channels) {
      EACH_VECTOR(width) {
        const vec value = load_storage(a + c, left) - a_origin->all[v];
        sums[v] += value;
        products[v] += value * (load_storage(b + c, left) - b_origin->all[v]);
      }
    }
    EACH_VECTOR(width) plain->all[v] += sums[v], weighted->all[v] += products[v];
  }
}

// Gives each channel the total of its group, over `count`.
APART void average_groups(ByChannel* sums, int width, int depth, float count) {
  for (int first = 0; first < width; first += depth) {
    float total = 0;
    for (int c = first; c < first + depth; ++c) total += sums->channel[c];
    for (int c = first; c < first + depth; ++c) sums->channel[c] = total / count;
  }
}

CPU_KERNEL void group_normalize(GROUP_PARAMETERS, global const storage* x, global const float* scale,
                                global const float* shift, global storage* y, global float* moments) {
  const int first = get_group_id(0) * strip, width = min(strip, channels - first), sample = get_group_id(1);
  if (sample >= state->live) return;
  size_t at = (size_t)sample * pixels * channels + first;
  const float count = (float)pixels * depth;
  ByChannel mean, variance, sums;
  EACH_VECTOR(width) mean.all[v] = 0;
  for (int c = 0; c < width; ++c) mean.channel[c] = to_real(x[at + c / depth * depth]);
  sum_by_channel(x + at, &mean, x + at, &mean, pixels, channels, width, &sums, &variance);
  average_groups(&sums, width, depth, count);
  EACH_VECTOR(width) mean.all[v] += sums.all[v];
  sum_by_channel(x + at, &mean, x + at, &mean, pixels, channels, width, &sums, &variance);
  average_groups(&variance, width, depth, count);
  moments += 2 * ((sample * channels + first) / depth);
  for (int c = 0; c < width; c += depth) *moments++ = mean.channel[c], *moments++ = variance.channel[c];

  vec factor[STRIP / WIDTH];
  EACH_VECTOR(width) factor[v] = load(scale + first + c, left) / sqrt(variance.all[v] + eps);
  for (int pixel = 0; pixel < pixels; ++pixel, at += channels) {
    EACH_VECTOR(width)
    store_storage(y + at + c,
                  (load_storage(x + at + c, left) - mean.all[v]) * factor[v] + load(shift + first + c, left), left);
  }
}

// `blocks` is [samples][2][channels]: the sums of dy, and of dy * normalised x. `dx` may be null.
CPU_KERNEL void group_gradient(GROUP_PARAMETERS, global const storage* dy, global const storage* x,
                               global const float* moments, global const float* scale, global storage* dx,
                               global float* blocks) {
  const int first = get_group_id(0) * strip, width = min(strip, channels - first), sample = get_group_id(1);
  if (sample >= state->live) return;
  size_t at = (size_t)sample * pixels * channels + first;
  ByChannel zeros, mean, inverse, factor, plain, weighted;
  EACH_VECTOR(width) zeros.all[v] = mean.all[v] = inverse.all[v] = 0;
  for (int c = 0; c < width; ++c) {
    global const float* own = moments + 2 * ((sample * channels + first + c) / depth);
    mean.channel[c] = own[0];
    inverse.channel[c] = 1 / sqrt(own[1] + eps);
  }
  sum_by_channel(dy + at, &zeros, x + at, &mean, pixels, channels, width, &plain, &weighted);
  blocks += sample * 2 * channels + first;
  EACH_VECTOR(width) {
    store(blocks + c, plain.all[v], left);
    store(blocks + channels + c, weighted.all[v] * inverse.all[v], left);
    factor.all[v] = load(scale + first + c, left) * inverse.all[v];
    plain.all[v] *= factor.all[v];
    weighted.all[v] *= factor.all[v] * inverse.all[v] * inverse.all[v];
  }
  average_groups(&plain, width, depth, (float)pixels * depth);
  average_groups(&weighted, width, depth, (float)pixels * depth);
  for (int pixel = 0; dx && pixel < pixels; ++pixel, at += channels) {
    EACH_VECTOR(width) {
      const vec through_moments = plain.all[v] + (load_storage(x + at + c, left) - mean.all[v]) * weighted.all[v];
      store_storage(dx + at + c, load_storage(dy + at + c, left) * factor.all[v] - through_moments, left);
    }
  }
}
