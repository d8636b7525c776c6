// Layer normalisation. Grid: blocks of rows.
#include "cpu/vector.cl"

#define ROW_PARAMETERS global const StepState *state, int sample_rows, int channels, int block_rows
#define OWN_ROWS own_rows(state->live* sample_rows, block_rows)

// The work-item's rows are [x, y).
INLINE int2 own_rows(int live_rows, int block_rows) {
  const int first = get_group_id(0) * block_rows;
  return (int2)(first, min(first + block_rows, live_rows));
}

// `at` is each row's first element.
#define EACH_ROW(at) for (long at = OWN_ROWS.x * channels, end = OWN_ROWS.y * channels; at < end; at += channels)

typedef struct {
  float mean, inverse;  // of the standard deviation
} RowMoments;

INLINE RowMoments moments_of_row(global const storage* x, int channels, float eps) {
  vec sum = 0, squares = 0;
  EACH_VECTOR(channels) sum += load_storage(x + c, left);
  const float mean = sum_of_lanes(sum) / channels;
  EACH_VECTOR(channels) {
    const vec distance = first_of(load_storage(x + c, left) - mean, left, 0);
    squares += distance * distance;
  }
  const RowMoments moments = {mean, 1 / sqrt(sum_of_lanes(squares) / channels + eps)};
  return moments;
}

INLINE vec normalized(global const storage* x, RowMoments moments, int count) {
  return (load_storage(x, count) - moments.mean) * moments.inverse;
}

CPU_KERNEL void layer_normalize(ROW_PARAMETERS, float eps, global const storage* x, global const float* scale,
                                global const float* shift, global storage* y) {
  EACH_ROW(at) {
    const RowMoments moments = moments_of_row(x + at, channels, eps);
    EACH_VECTOR(channels)
    store_storage(y + at + c, normalized(x + at + c, moments, left) * load(scale + c, left) + load(shift + c, left),
                  left);
  }
}

// `blocks` is [block][2][channels]: the sums of dy, and of dy * normalised x. `dx` may be null.
CPU_KERNEL void layer_gradient(ROW_PARAMETERS, float eps, global const storage* dy, global const storage* x,
                               global const float* scale, global storage* dx, global float* blocks) {
  global float *dshift = blocks + get_group_id(0) * 2 * channels, *dscale = dshift + channels;
  EACH_VECTOR(2 * channels) store(dshift + c, (vec)0, left);
  EACH_ROW(at) {
    const RowMoments moments = moments_of_row(x + at, channels, eps);
    vec plain = 0, weighted = 0;
    EACH_VECTOR(channels) {
      const vec gradient = load_storage(dy + at + c, left), product = gradient * normalized(x + at + c, moments, left);
      store(dshift + c, load(dshift + c, left) + gradient, left);
      store(dscale + c, load(dscale + c, left) + product, left);
      plain += gradient * load(scale + c, left);
      weighted += product * load(scale + c, left);
    }
    if (!dx) continue;
    const float mean_dy = sum_of_lanes(plain) / channels, slope = sum_of_lanes(weighted) / channels;
    EACH_VECTOR(channels) {
      const vec gradient = load_storage(dy + at + c, left) * load(scale + c, left);
      store_storage(dx + at + c, (gradient - mean_dy - normalized(x + at + c, moments, left) * slope) * moments.inverse,
                    left);
    }
  }
}

// Adds up the live blocks, in order. Either result may be null. Grid: vectors of channels.
CPU_KERNEL void add_blocks(ROW_PARAMETERS, global const float* blocks, global float* dshift, global float* dscale) {
  const int c = get_group_id(0) * WIDTH, left = channels - c;
  vec plain = 0, weighted = 0;
  for (int row = 0; row < state->live * sample_rows; row += block_rows, blocks += 2 * channels) {
    plain += load(blocks + c, left);
    weighted += load(blocks + channels + c, left);
  }
  if (dshift) store(dshift + c, plain, left);
  if (dscale) store(dscale + c, weighted, left);
}
