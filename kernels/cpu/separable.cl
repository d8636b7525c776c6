// A depthwise convolution and the 1x1 convolution after it. A work-item takes some lines through both, so what lies
// between them is read from its own cache, and the threads need not meet there.
#include "cpu/convolve.cl"
#include "cpu/depthwise.cl"

// Grid: 1, blocks of lines. The biases may be null.
CPU_KERNEL void separable_convolve(global const StepState* state, global const storage* source,
                                   global const vec* taps, global const float* depthwise_bias, int depthwise_function,
                                   global storage* between, LINES_PARAMETERS, global const vec* panels,
                                   global const storage* zeros, global const float* bias, OUTPUT_PARAMETERS,
                                   int columns, int block_panels, int chunk) {
  const Lines lines = own_lines(AXIS(y), AXIS(x), state->live, channels, strip, block_lines);
  if (lines.lines <= 0) return;
  const Tail tail = {0, 0, depthwise_function};
  convolve_lines(&lines, source, taps, depthwise_bias, between, &tail);

  Block block;
  vec sums[MOST_ROWS * MOST_COLUMNS / WIDTH];
  block.y = forward_axis(y_destination, y_destination, 1, 1, 0, 1);
  block.x = forward_axis(x_destination, x_destination, 1, 1, 0, 1);
  block.pitch = block.run = channels;
  const Output output = OUTPUT(columns);
  const int first = lines.first_line * x_destination, pixels = lines.lines * x_destination;
  const int block_rows = ceil_div(ceil_div(pixels, ceil_div(pixels, MOST_ROWS)), TILE_ROWS) * TILE_ROWS;
  for (int panel = 0; panel * PANEL < columns; panel += block_panels) {
    for (int done = 0; done < pixels; done += block_rows) {
      place_block(&block, sums, first + done, min(block_rows, pixels - done), 0, panel, 1, columns, block_panels);
      vec start[MOST_COLUMNS / WIDTH];
      load_bias(bias, &block.stage, start);
      global const vec* weights = panels + (size_t)panel * channels * VECTORS;
      store_rest(&block, &output, multiply_block(&block, &output, between, zeros, weights, chunk, start));
    }
  }
}
