// Partial sums of d and d * d over the live rows, where d is the distance from the first row, or from the first
// value of a sample's group. Taking that away keeps the variance accurate when the mean is large.
#include "streaming/span.cl"
#include "streaming/span_sums.cl"

STREAMING_KERNEL stream_moments(uint rows, uint pieces, uint span, __global const Piece* restrict x,
                                __global float* partial, uint pixels, __global const StepState* state,
                                __global uint* arrivals, __global float* moments) {
  const Span own = own_span(rows, span);
  const uint piece = own_piece(), end = piece < pieces ? min(state->live * pixels, own.end) : 0;
#if GROUP_C
  __global const storage* first_row = (__global const storage*)(x + own.sample * rows * pieces);
#define GROUP_ORIGIN(i) to_real(first_row[piece < pieces ? own_group(i) * GROUP_C : 0])
  const float8 origin = (float8)(EACH_LANE(GROUP_ORIGIN));
#else
  const float8 origin = from_piece(x[min(piece, pieces - 1)]);
#endif
  float8 first_sum = 0, second_sum = 0;
  for (uint row = own.first + own_line(); row < end; row += BATCH * LINES) {
    Piece inputs[BATCH];
    UNROLLED for (int i = 0; i < BATCH; ++i) inputs[i] = x[min(row + i * LINES, end - 1) * pieces + piece];
    UNROLLED for (int i = 0; i < BATCH; ++i) {
      const float8 distance = from_piece(inputs[i]) - origin;
      if (row + i * LINES < end) first_sum += distance, second_sum += distance * distance;
    }
  }
  DECLARE_SUMS_MEMORY;
  store_partial_sums(first_sum, second_sum, all, partial, pieces);
#if FINISHES
  const MomentsOutput output = {moments, 0, 0, 0, pieces * WIDTH};
  float2 sum;
  if (!add_spans(&sum, all, partial, arrivals, pieces * WIDTH, get_num_groups(1))) return;
  store_moments(&output, summed_channel(), sum, (float)state->live * pixels,
                to_real(((__global const storage*)x)[summed_channel()]));
#endif
}
