// A batch norm's statistics for one channel, from its two sums over all rows.

// `joined` is optional: it gets the moments of `earlier`'s channels, and then these.
typedef struct {
  __global float* moments;
  __global const float* earlier;
  __global float* joined;
  uint earlier_channels, channels;
} MomentsOutput;

// For all the items of a launch.
INLINE void copy_earlier_moments(const MomentsOutput* output) {
  const uint earlier = output->earlier_channels;
  for (uint i = get_global_id(0); i < 3 * earlier; i += get_global_size(0)) {
    output->joined[i / earlier * (earlier + output->channels) + i % earlier] = output->earlier[i];
  }
}

// The sums are of distances from `origin`, and of their squares.
INLINE void store_moments(const MomentsOutput* output, uint channel, float2 sum, float count, float origin) {
  const float2 means = sum / count;
  const float variance = means.y - means.x * means.x;
  const float results[3] = {count == 0 ? 0 : means.x + origin, count <= 1 || variance < 0 ? 0 : variance, count};
  const uint earlier = output->earlier_channels;
  UNROLLED for (uint row = 0; row < 3; ++row) {
    output->moments[row * output->channels + channel] = results[row];
    if (output->joined) output->joined[row * (earlier + output->channels) + earlier + channel] = results[row];
  }
}

// The sums are of g and of g * x, where x has the mean `mean`. The parameters' gradients are optional.
INLINE void store_normalize_sums(__global float* sums, __global float* dscale, __global float* dshift, uint channel,
                                 uint channels, float2 sum, float mean, float spread_inverse) {
  const float weighted = (sum.y - mean * sum.x) * spread_inverse;
  sums[channel] = sum.x, sums[channels + channel] = weighted;
  if (dshift) dshift[channel] = sum.x;
  if (dscale) dscale[channel] = weighted;
}
