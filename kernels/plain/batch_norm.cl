// Batch normalisation of [rows][channels], given `moments` [3][channels] (mean, biased variance, count).
#include "common/slices.cl"

INLINE real inverse_deviation(real variance, real eps) { return 1 / sqrt(variance + eps); }

KERNEL void load_moments(__global const real* mean, __global const real* variance, __global real* moments,
                         int channels) {
  const long c = get_global_id(0);
  if (c >= channels) return;
  moments[c] = mean[c];
  moments[channels + c] = variance[c];
  moments[2L * channels + c] = 0;
}

KERNEL void join_moments(__global const real* first, __global const real* second, __global real* moments,
                         int first_channels, int second_channels) {
  const long i = get_global_id(0), channels = (long)first_channels + second_channels, row = i / channels, c = i % channels;
  if (row >= 3) return;
  moments[i] = c < first_channels ? first[row * first_channels + c] : second[row * second_channels + c - first_channels];
}

// Needs a work-item for each element, and at least channels + 1 of them.
KERNEL void normalize_batch(__global const storage* x, __global const real* moments, __global const real* scale,
                            __global const real* shift, __global storage* y, __global real* mean_update,
                            __global real* variance_update, __global const StepState* state, long count, int channels,
                            real eps) {
  const long i = get_global_id(0), c = i % channels;
  const real mean = moments[c], variance = moments[channels + c];
  if (i < count) y[i] = to_storage((to_real(x[i]) - mean) * inverse_deviation(variance, eps) * scale[c] + shift[c]);
  if (i > channels) return;
  const real values = moments[2L * channels + c], live = state->live;
  if (mean_update) mean_update[i] = values < 2 ? 0 : i == channels ? live : live * mean;
  if (variance_update)
    variance_update[i] = values < 2 ? 0 : i == channels ? live : live * variance * (values / (values - 1));
}

// `partials` is [slices][2][channels]: sums of dy, and of dy * normalised x.
KERNEL void slice_gradient_sums(__global const storage* dy, __global const storage* x, __global const real* moments,
                                __global real* partials, real eps, SLICE_PARAMETERS) {
  const Strip strip = strip_of(get_global_id(0), state->live * pixels, channels, slice_rows);
  if (strip.slice >= slices) return;
  const real mean = moments[strip.channel], inverse = inverse_deviation(moments[channels + strip.channel], eps);
  real sum = 0, weighted = 0;
  for (long row = strip.first_row; row < strip.end_row; ++row) {
    const long i = row * channels + strip.channel;
    sum += to_real(dy[i]);
    weighted += to_real(dy[i]) * ((to_real(x[i]) - mean) * inverse);
  }
  partials[strip.slice * 2 * channels + strip.channel] = sum;
  partials[(strip.slice * 2 + 1) * channels + strip.channel] = weighted;
}

KERNEL void batch_gradient(__global const storage* dy, __global const storage* x, __global const real* moments,
                           __global const real* scale, __global const real* sums, __global storage* dx, long count,
                           int channels, real eps) {
  const long i = get_global_id(0), c = i % channels;
  if (i >= count) return;
  const real inverse = inverse_deviation(moments[channels + c], eps);
  real gradient = to_real(dy[i]);
  if (sums) {
    const real normalised = (to_real(x[i]) - moments[c]) * inverse;
    gradient -= (sums[c] + normalised * sums[channels + c]) / fmax(moments[2L * channels + c], (real)1);
  }
  dx[i] = to_storage(gradient * scale[c] * inverse);
}

// `weight` is [channels][filter_size].
KERNEL void fold_normalization(__global const real* weight, __global const real* bias, __global const real* mean,
                               __global const real* variance, __global const real* scale, __global const real* shift,
                               __global storage* folded_weight, __global real* folded_bias, int channels,
                               long filter_size, real eps) {
  const long i = get_global_id(0), c = i / filter_size;
  if (c >= channels) return;
  const real factor = scale[c] * inverse_deviation(variance[c], eps);
  folded_weight[i] = to_storage(weight[i] * factor);
  if (i % filter_size == 0) folded_bias[c] = ((bias ? bias[c] : 0) - mean[c]) * factor + shift[c];
}
