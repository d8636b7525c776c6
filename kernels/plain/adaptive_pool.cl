// Adaptive average pooling of NHWC images, with one work item for each element written.
// Along an axis, place i of `from` overlaps places [span_start, span_end) of `to`. That holds in both directions.
#include "common/step_state.cl"
#include "common/types.cl"

INLINE long span_start(long i, long from, long to) { return i * to / from; }
INLINE long span_end(long i, long from, long to) { return ((i + 1) * to + from - 1) / from; }

INLINE real window_area(long row, long column) {
  return (span_end(row, OUTPUT_HEIGHT, INPUT_HEIGHT) - span_start(row, OUTPUT_HEIGHT, INPUT_HEIGHT)) *
         (span_end(column, OUTPUT_WIDTH, INPUT_WIDTH) - span_start(column, OUTPUT_WIDTH, INPUT_WIDTH));
}

kernel void adaptive_pool(global const storage* x, global storage* y, global const StepState* state) {
  const long i = get_global_id(0);
  if (i >= state->live * OUTPUT_SIZE) return;
  const long column = i / OUTPUT_CHANNELS % OUTPUT_WIDTH, row = i % OUTPUT_SIZE / OUTPUT_CHANNELS / OUTPUT_WIDTH;
  x += i / OUTPUT_SIZE * INPUT_SIZE + i % OUTPUT_CHANNELS;
  real sum = 0;
  for (long r = span_start(row, OUTPUT_HEIGHT, INPUT_HEIGHT); r < span_end(row, OUTPUT_HEIGHT, INPUT_HEIGHT); ++r) {
    for (long c = span_start(column, OUTPUT_WIDTH, INPUT_WIDTH); c < span_end(column, OUTPUT_WIDTH, INPUT_WIDTH); ++c) {
      sum += to_real(x[(r * INPUT_WIDTH + c) * INPUT_CHANNELS]);
    }
  }
  y[i] = to_storage(sum / window_area(row, column));
}

kernel void adaptive_pool_gradient(global const storage* dy, global storage* dx, global const StepState* state) {
  const long i = get_global_id(0);
  if (i >= state->live * INPUT_SIZE) return;
  const long column = i / INPUT_CHANNELS % INPUT_WIDTH, row = i % INPUT_SIZE / INPUT_CHANNELS / INPUT_WIDTH;
  dy += i / INPUT_SIZE * OUTPUT_SIZE + i % INPUT_CHANNELS;
  real sum = 0;
  for (long r = span_start(row, INPUT_HEIGHT, OUTPUT_HEIGHT); r < span_end(row, INPUT_HEIGHT, OUTPUT_HEIGHT); ++r) {
    for (long c = span_start(column, INPUT_WIDTH, OUTPUT_WIDTH); c < span_end(column, INPUT_WIDTH, OUTPUT_WIDTH); ++c) {
      sum += to_real(dy[(r * OUTPUT_WIDTH + c) * OUTPUT_CHANNELS]) / window_area(r, c);
    }
  }
  dx[i] = to_storage(sum);
}
