// Pooling, with vectors along the channels. A work-item makes one row of one image. Grid: rows, samples.
#include "cpu/axis.cl"
#include "cpu/maximum.cl"
#include "cpu/tail.cl"

// `choice` may be null.
CPU_KERNEL void pool(global const StepState* state, global const storage* source, global storage* pooled,
                     global uchar* choice, AXIS_PARAMETERS(y), AXIS_PARAMETERS(x), int channels, int average,
                     TAIL_PARAMETERS) {
  const int row = get_group_id(0), sample = get_group_id(1);
  if (sample >= state->live) return;
  const Axis y = AXIS(y), x = AXIS(x);
  const Tail tail = TAIL;
  const TapRange rows = taps_inside(&y, row * y.stride + y.origin);
  size_t at = (size_t)(sample * y.count + row) * x.count * channels;
  for (int column = 0; column < x.count; ++column, at += channels) {
    const Corner corner = corner_of(&y, &x, channels, sample, row, column);
    const TapRange columns = taps_inside(&x, corner.x);
    EACH_VECTOR(channels) {
      Maximum maximum = {(vec)(-INFINITY), (ivec)(rows.begin * x.taps + columns.begin)};
      vec sum = 0;
      for (int r = rows.begin; r < rows.end; ++r) {
        for (int s = columns.begin; s < columns.end; ++s) {
          const vec value = load_storage(source + (corner.offset + tap_offset(&y, &x, channels, r, s) + c), left);
          if (average)
            sum += value;
          else
            keep_larger(&maximum, value, r * x.taps + s);
        }
      }
      const vec result = average ? sum / (float)(y.taps * x.taps) : maximum.value;
      store_storage(pooled + at + c, apply_tail(&tail, result, at + c, left), left);
      if (choice) store_choice(choice + at + c, maximum.tap, left);
    }
  }
}

// The row is cleared, and each window that covers it adds its share while the row is in the cache.
// An average has no `choice`.
CPU_KERNEL void pool_gradient(global const StepState* state, global const storage* dy, global const uchar* choice,
                              global storage* dx, AXIS_PARAMETERS(y), AXIS_PARAMETERS(x), int channels) {
  const int row = get_group_id(0), sample = get_group_id(1);
  if (sample >= state->live) return;
  const Axis y = AXIS(y), x = AXIS(x);
  const float share = 1.0f / (y.taps * x.taps);
  dx += (size_t)(sample * y.source_size + row) * x.source_size * channels;
  EACH_VECTOR(x.source_size * channels) store_storage(dx + c, (vec)0, left);
  for (int r = 0; r < y.taps; ++r) {
    const int distance = row - y.origin - r * y.step;
    if (distance % y.stride != 0 || !within(distance / y.stride, y.count)) continue;
    size_t at = (size_t)(sample * y.count + distance / y.stride) * x.count * channels;
    for (int column = 0; column < x.count; ++column, at += channels) {
      for (int s = 0; s < x.taps; ++s) {
        const int source = column * x.stride + x.origin + s * x.step;
        if (!within(source, x.source_size)) continue;
        global storage* to = dx + source * channels;
        EACH_VECTOR(channels) {
          vec gradient = load_storage(dy + at + c, left);
          if (choice)
            gradient = load_choice(choice + at + c, left) == r * x.taps + s ? gradient : (vec)0;
          else
            gradient *= share;
          store_storage(to + c, load_storage(to + c, left) + gradient, left);
        }
      }
    }
  }
}
