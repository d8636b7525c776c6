// Softmax and cross-entropy at each pixel, for so few CLASSES that an item keeps a pixel's scores in registers.
// It gives what weighted_cross_entropy in plain/class_loss.cl does without a Dice term or a focus.
#include "common/losses.cl"
#include "streaming/pieces.cl"

#define PIECES (CLASSES / WIDTH)

__constant float weights[CLASSES] = {WEIGHTS};

KERNEL void pixel_cross_entropy(__global const Piece* restrict scores, __global const float* restrict masks,
                                __global Piece* restrict dscores, float smoothing, uint pixels, uint rows,
                                __global float* totals, __global const StepState* state) {
  const uint live_rows = state->live * pixels;
  const float share = 1.0f / pixels, gain = over_scaled_batch(share, state);
  float loss = 0, correct = 0, all_weight = 0, labelled = 0;
  for (uint row = get_global_id(0); row < rows; row += get_global_size(0)) {
    const float mask = masks[row];
    const bool counts = row < live_rows && mask >= 0 && mask < CLASSES;
    const int label = counts ? (int)mask : 0;
    float values[CLASSES], exponentials[CLASSES], maximum = -INFINITY, sum = 0;
    UNROLLED for (int i = 0; i < PIECES; ++i) STORE_FLOATS(from_piece(scores[row * PIECES + i]), i, values);
    UNROLLED for (int c = 0; c < CLASSES; ++c) maximum = fmax(maximum, values[c]);
    UNROLLED for (int c = 0; c < CLASSES; ++c) sum += exponentials[c] = exp(values[c] - maximum);

    const float log_sum = log(sum), weight = weights[label];
    const float per_exponential = ((1 - smoothing) * weight + smoothing) / sum;
    float row_loss = 0;
    int winner = CLASSES;
    UNROLLED for (int c = CLASSES - 1; c >= 0; --c) {
      const float target = weights[c] * ((c == label ? 1 - smoothing : 0) + smoothing / CLASSES);
      if (values[c] == maximum) winner = c;
      if (target != 0) row_loss += target * (log_sum - (values[c] - maximum));
      values[c] = counts ? (exponentials[c] * per_exponential - target) * gain : 0;
    }
    UNROLLED for (int i = 0; i < PIECES; ++i) dscores[row * PIECES + i] = to_piece(LOAD_FLOATS(i, values));
    if (counts) loss += row_loss, correct += winner == label ? 1 : 0, all_weight += weight, labelled += 1;
  }
  __local float slots[GROUP_SIZE];
  loss = sum_group(loss, slots), correct = sum_group(correct, slots), all_weight = sum_group(all_weight, slots);
  store_totals(totals, loss * share, correct * share, all_weight * share, sum_group(labelled, slots) * share, state);
}
