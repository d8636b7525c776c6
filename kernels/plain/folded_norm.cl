// A batch norm that trains inside the 1x1 convolution before it. A work-item has one filter, or one element of a matrix.
#include "common/folded_norm.cl"
#include "common/lanes.cl"

KERNEL void find_covariances(FOLD_PARAMETERS) {
  const long i = get_global_id(0), filter = i / channels, k = i % channels;
  if (filter >= filters) return;
  const real rows = live_rows(state, pixels);
  real sum = 0;
  for (long j = 0; j < channels; ++j) {
    sum += to_real(weight[filter * channels + j]) * (products[j * channels + k] - sums[j] * sums[k] / rows);
  }
  covariances[i] = sum / rows;
}

KERNEL void fold_filters(FOLD_PARAMETERS) {
  const long filter = get_global_id(0), first = filter * channels;
  if (filter >= filters) return;
  const real rows = live_rows(state, pixels);
  real mean = 0, variance = 0, folded_mean = 0;
  for (int k = 0; k < channels; ++k) {
    mean += to_real(weight[first + k]) * sums[k] / rows;
    variance += to_real(weight[first + k]) * covariances[first + k];
  }
  if (variance < 0) variance = 0;
  const real inverse = inverse_deviations[filter] = 1 / sqrt(variance + eps);
  for (int k = 0; k < channels; ++k) {
    folded_weight[first + k] = to_storage(scale[filter] * inverse * to_real(weight[first + k]));
    folded_mean += to_real(folded_weight[first + k]) * sums[k] / rows;
  }
  folded_bias[filter] = shift[filter] - folded_mean;
  record_updates(mean_update, variance_update, filter, filters, mean, variance, rows, state->live);
}

KERNEL void filter_gradients(FOLD_GRADIENT_PARAMETERS) {
  const long filter = get_global_id(0), first = filter * channels;
  if (filter >= filters) return;
  const real rows = live_rows(state, pixels), inverse = inverse_deviations[filter], factor = scale[filter] * inverse;
#define CENTRED(k) (dy_products[first + k] - dy_sums[filter] * sums[k] / rows)
  real weighted = 0;
  for (int k = 0; k < channels; ++k) weighted += inverse * to_real(weight[first + k]) * CENTRED(k);
  for (int k = 0; k < channels; ++k) {
    dweight[first + k] = factor * (CENTRED(k) - inverse * weighted * covariances[first + k]);
  }
  if (dscale) dscale[filter] = weighted;
  if (dshift) dshift[filter] = dy_sums[filter];
  slopes[filter] = factor * inverse * weighted / rows;
}

KERNEL void correction_weights(FOLD_GRADIENT_PARAMETERS) {
  const long i = get_global_id(0), k = i / channels, j = i % channels;
  if (k >= channels) return;
  real sum = 0;
  for (long filter = 0; filter < filters; ++filter) {
    sum += slopes[filter] * to_real(weight[filter * channels + k]) * to_real(weight[filter * channels + j]);
  }
  correction_weight[i] = to_storage(-sum);
}

KERNEL void correction_biases(FOLD_GRADIENT_PARAMETERS) {
  const long k = get_global_id(0);
  if (k >= channels) return;
  real sum = 0;
  for (long j = 0; j < channels; ++j) sum += to_real(correction_weight[k * channels + j]) * sums[j];
  for (long filter = 0; filter < filters; ++filter) {
    const real factor = scale[filter] * inverse_deviations[filter];
    sum += to_real(to_storage(factor * to_real(weight[filter * channels + k]))) * dy_sums[filter];
  }
  correction_bias[k] = -sum / live_rows(state, pixels);
}
