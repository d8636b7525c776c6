// Layer normalisation of each row, in one pass for each direction.
#include "common/step_state.cl"
#include "streaming/row_team.cl"

#define CHANNELS (PIECES * WIDTH)

INLINE float share_of_mean(float8 values, uint k) { return share_of_sum(values, k) * (1.0f / CHANNELS); }

// Loads a row and normalises it. Returns the inverse of its standard deviation.
INLINE float normalize_row(float8* values, __global const Piece* row, float eps, __local float* slots) {
  float mean = 0, variance = 0;
  FOR_SHARE(k) values[k] = from_piece(row[loaded_piece(k)]);
  FOR_SHARE(k) mean += share_of_mean(values[k], k);
  mean = team_sum(mean, slots);
  FOR_SHARE(k) values[k] -= mean, variance += share_of_mean(values[k] * values[k], k);
  const float inverse = rsqrt(team_sum(variance, slots) + eps);
  FOR_SHARE(k) values[k] *= inverse;
  return inverse;
}

KERNEL void layer_norm(uint rows, float eps, __global const Piece* restrict x, __global const Floats* restrict scale,
                       __global const Floats* restrict shift, __global Piece* restrict y) {
  __local float slots[GROUP_SIZE];
  const uint row = own_row();
  float8 values[SHARE];
  normalize_row(values, x + min(row, rows - 1) * PIECES, eps, slots);
  FOR_SHARE(k) {
    if (row >= rows || !has_piece(k)) continue;
    y[row * PIECES + piece_of(k)] =
        to_piece(values[k] * from_floats(scale[piece_of(k)]) + from_floats(shift[piece_of(k)]));
  }
}

// Adds up the teams' sums for each channel.
INLINE void store_channel_sums(const float8* sums, __local float* all, __global float* to) {
  FOR_SHARE(k) {
    STORE_FLOATS(sums[k], get_local_id(0), all);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < LANES * WIDTH; i += GROUP_SIZE) {
      float sum = 0;
      for (uint line = 0; line < LINES; ++line) sum += all[line * LANES * WIDTH + i];
      if (k * LANES * WIDTH + i < CHANNELS) to[k * LANES * WIDTH + i] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// Under ACCUMULATE, dx also gets `earlier`. A work-group takes `turns` runs of LINES rows, and writes its row of
// partial[groups][2][CHANNELS]: the sums of dy, and of dy * normalised x. dx is optional.
KERNEL void layer_norm_gradient(uint rows, float eps, __global const Piece* restrict x,
                                __global const Floats* restrict scale, __global const Piece* restrict dy,
                                __global const Piece* restrict earlier, __global Piece* restrict dx,
                                __global float* restrict partial, uint turns, uint pixels,
                                __global const StepState* state) {
  __local float slots[GROUP_SIZE * WIDTH];
  const uint live_rows = state->live * pixels;
  float8 dshift[SHARE], dscale[SHARE];
  FOR_SHARE(k) dshift[k] = dscale[k] = 0;
  _Pragma("unroll 1") for (uint turn = turns; turn > 0; --turn) {
    const uint row = ((turn - 1) * (uint)get_num_groups(0) + (uint)get_group_id(0)) * LINES + own_line();
    const uint start = min(row, rows - 1) * PIECES;
    Piece gradients[SHARE], addends[SHARE];
    FOR_SHARE(k) {
      gradients[k] = dy[start + loaded_piece(k)];
      if (ACCUMULATE) addends[k] = earlier[start + loaded_piece(k)];
    }
    float8 normalised[SHARE], scaled[SHARE];
    const float inverse = normalize_row(normalised, x + start, eps, slots);
    float offset = 0, slope = 0;
    FOR_SHARE(k) {
      const float8 gradient = from_piece(gradients[k]);
      if (row < live_rows) dshift[k] += gradient, dscale[k] += gradient * normalised[k];
      scaled[k] = gradient * from_floats(scale[loaded_piece(k)]);
      offset += share_of_mean(scaled[k], k), slope += share_of_mean(scaled[k] * normalised[k], k);
    }
    offset = team_sum(offset, slots), slope = team_sum(slope, slots);
    FOR_SHARE(k) {
      const float8 gradient = (scaled[k] - offset - normalised[k] * slope) * inverse;
      if (!dx || row >= rows || !has_piece(k)) continue;
      dx[start + piece_of(k)] = to_piece(ACCUMULATE ? gradient + from_piece(addends[k]) : gradient);
    }
  }
  store_channel_sums(dshift, slots, partial + get_group_id(0) * 2 * CHANNELS);
  store_channel_sums(dscale, slots, partial + (get_group_id(0) * 2 + 1) * CHANNELS);
}
