// Batch normalisation over [rows][channels]. A work-item walks a block of rows in memory order, with the coefficients
// and sums of a strip of channels in private memory. Grid: strips, blocks; or, for a merge, vectors of channels.
#include "cpu/block_moments.cl"
#include "cpu/tail.cl"

#define STRIP_PARAMETERS global const StepState *state, int sample_rows, int channels, int block_rows
#define OWN_STRIP own_strip(state->live* sample_rows, channels, block_rows)

typedef struct {
  int channel, width, rows;
  size_t offset;  // of the first element
  size_t result;  // of its place in [block][2][channels]
} Strip;

INLINE Strip own_strip(int live_rows, int channels, int block_rows) {
  const int channel = get_group_id(0) * STRIP, row = get_group_id(1) * block_rows;
  const Strip strip = {channel, min(STRIP, channels - channel), min(block_rows, live_rows - row),
                       (size_t)row * channels + channel, get_group_id(1) * 2 * channels + channel};
  return strip;
}

INLINE vec inverse_deviation(global const float* mean, int channels, float eps, int count) {
  return 1.0f / sqrt(load(mean + channels, count) + eps);
}

CPU_KERNEL void moments_of_blocks(STRIP_PARAMETERS, global const storage* x, global float* blocks) {
  const Strip strip = OWN_STRIP;
  if (strip.rows > 0) block_moments(x + strip.offset, strip.rows, channels, strip.width, blocks + strip.result);
}

CPU_KERNEL void merge_moments(STRIP_PARAMETERS, global const float* blocks, global float* moments) {
  const int c = get_group_id(0) * WIDTH, left = channels - c, rows = state->live * sample_rows;
  vec mean = 0, variance = 0;
  if (rows > 0) {
    // Distances from one block's mean are small, so their sum loses little.
    const vec guess = load(blocks + c, left);
    global const float* block = blocks + c;
    for (int row = 0; row < rows; row += block_rows, block += 2 * channels)
      mean += (load(block, left) - guess) * (float)min(block_rows, rows - row);
    mean = guess + mean / (float)rows;
    block = blocks + c;
    for (int row = 0; row < rows; row += block_rows, block += 2 * channels) {
      const vec distance = load(block, left) - mean;
      variance += load(block + channels, left) + distance * distance * (float)min(block_rows, rows - row);
    }
    variance /= (float)rows;
  }
  store(moments + c, mean, left);
  store(moments + channels + c, variance, left);
  store(moments + 2 * channels + c, (vec)(float)rows, left);
}

APART void write_updates(const Strip* strip, int channels, int live, global const float* moments,
                         global float* mean_update, global float* variance_update) {
  const float values = moments[2 * channels], weight = values < 2 ? 0 : live;
  for (int c = strip->channel; c < strip->channel + strip->width; ++c) {
    if (mean_update) mean_update[c] = weight > 0 ? weight * moments[c] : 0;
    if (variance_update) variance_update[c] = weight > 0 ? weight * moments[channels + c] * (values / (values - 1)) : 0;
  }
  if (mean_update && strip->channel == 0) mean_update[channels] = weight;
  if (variance_update && strip->channel == 0) variance_update[channels] = weight;
}

CPU_KERNEL void normalize_rows(STRIP_PARAMETERS, float eps, global const storage* x, global const float* moments,
                               global const float* scale, global const float* shift, global storage* y,
                               global float* mean_update, global float* variance_update, TAIL_PARAMETERS) {
  const Strip strip = OWN_STRIP;
  const Tail tail = TAIL;
  if (get_group_id(1) == 0) write_updates(&strip, channels, state->live, moments, mean_update, variance_update);
  vec mean[STRIP / WIDTH], factor[STRIP / WIDTH], offset[STRIP / WIDTH];
  EACH_VECTOR(strip.width) {
    const int channel = strip.channel + c;
    mean[v] = load(moments + channel, left);
    factor[v] = inverse_deviation(moments + channel, channels, eps, left) * load(scale + channel, left);
    offset[v] = load(shift + channel, left);
  }
  size_t at = strip.offset;
  for (int row = 0; row < strip.rows; ++row, at += channels) {
    EACH_VECTOR(strip.width) {
      const vec value = (load_storage(x + at + c, left) - mean[v]) * factor[v] + offset[v];
      store_storage(y + at + c, apply_tail(&tail, value, at + c, left), left);
    }
  }
}

// If there is a tail, it turns `incoming` into dy, which is stored on the way.
CPU_KERNEL void sums_of_blocks(STRIP_PARAMETERS, global const storage* incoming, global storage* dy,
                               global const storage* x, global const float* moments, global float* blocks,
                               TAIL_PARAMETERS) {
  const Strip strip = OWN_STRIP;
  const Tail tail = TAIL;
  vec mean[STRIP / WIDTH], plain[STRIP / WIDTH], weighted[STRIP / WIDTH];
  EACH_VECTOR(strip.width) {
    mean[v] = load(moments + strip.channel + c, left);
    plain[v] = weighted[v] = 0;
  }
  size_t at = strip.offset;
  for (int row = 0; row < strip.rows; ++row, at += channels) {
    EACH_VECTOR(strip.width) {
      const vec gradient = apply_tail(&tail, load_storage(incoming + at + c, left), at + c, left);
      if (dy) store_storage(dy + at + c, gradient, left);
      plain[v] += gradient;
      weighted[v] += gradient * (load_storage(x + at + c, left) - mean[v]);
    }
  }
  EACH_VECTOR(strip.width) {
    store(blocks + strip.result + c, plain[v], left);
    store(blocks + strip.result + channels + c, weighted[v], left);
  }
}

CPU_KERNEL void merge_sums(STRIP_PARAMETERS, float eps, global const float* blocks, global const float* moments,
                           global float* sums, global float* dscale, global float* dshift) {
  const int c = get_group_id(0) * WIDTH, left = channels - c;
  vec plain = 0, weighted = 0;
  for (int row = 0; row < state->live * sample_rows; row += block_rows, blocks += 2 * channels) {
    plain += load(blocks + c, left);
    weighted += load(blocks + channels + c, left);
  }
  if (state->live > 0) weighted *= inverse_deviation(moments + c, channels, eps, left);
  store(sums + c, plain, left);
  store(sums + channels + c, weighted, left);
  if (dshift) store(dshift + c, plain, left);
  if (dscale) store(dscale + c, weighted, left);
}

// Without `sums`, `x` is not read.
CPU_KERNEL void normalize_gradient(STRIP_PARAMETERS, float eps, global const storage* dy, global const storage* x,
                                   global const float* moments, global const float* scale, global const float* sums,
                                   global storage* dx) {
  const Strip strip = OWN_STRIP;
  if (strip.rows <= 0) return;
  vec mean[STRIP / WIDTH], factor[STRIP / WIDTH], mean_dy[STRIP / WIDTH], slope[STRIP / WIDTH];
  EACH_VECTOR(strip.width) {
    const int channel = strip.channel + c;
    const vec inverse = inverse_deviation(moments + channel, channels, eps, left);
    factor[v] = inverse * load(scale + channel, left);
    if (!sums) continue;
    const float values = fmax(moments[2 * channels], 1.0f);
    mean[v] = load(moments + channel, left);
    mean_dy[v] = load(sums + channel, left) / values;
    slope[v] = load(sums + channels + channel, left) / values * inverse;
  }
  size_t at = strip.offset;
  for (int row = 0; row < strip.rows; ++row, at += channels) {
    EACH_VECTOR(strip.width) {
      vec gradient = load_storage(dy + at + c, left);
      if (sums) gradient = gradient - mean_dy[v] - (load_storage(x + at + c, left) - mean[v]) * slope[v];
      store_storage(dx + at + c, gradient * factor[v], left);
    }
  }
}

// Folds running statistics into the convolution before them. `bias` may be null. Grid: filters.
CPU_KERNEL void fold_filters(global const float* weight, global const float* bias, global const float* mean,
                             global const float* variance, global const float* scale, global const float* shift,
                             global storage* folded_weight, global float* folded_bias, int filter_size, float eps) {
  const size_t filter = get_group_id(0), at = filter * filter_size;
  const float factor = scale[filter] * (1 / sqrt(variance[filter] + eps));
  EACH_VECTOR(filter_size) store_storage(folded_weight + at + c, load(weight + at + c, left) * factor, left);
  folded_bias[filter] = ((bias ? bias[filter] : 0) - mean[filter]) * factor + shift[filter];
}
