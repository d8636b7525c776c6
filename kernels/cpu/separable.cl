// A depthwise convolution and one or two 1x1 convolutions after it, as from the middle of a MobileNet's block to the
// middle of the next. A work-item takes some lines through all of them, so what lies between them is read from its own
// cache, and the threads need not meet there.
#include "cpu/convolve.cl"
#include "cpu/depthwise.cl"

typedef struct {
  global const vec* panels;
  global const storage* zeros;
  global const float* bias;  // or null
  Output output;
  int block_panels, chunk;
} Pointwise;

#define POINTWISE_PARAMETERS(p)                                                                        \
  global const vec *p##_panels, global const storage *p##_zeros, global const float *p##_bias,         \
      global storage *p##_result, global const storage *p##_addend, int p##_function, int p##_columns, \
      int p##_block_panels, int p##_chunk
#define POINTWISE(p)                                                                                \
  {p##_panels, p##_zeros, p##_bias, {p##_result, 0, {p##_addend, 0, p##_function}, p##_columns, 1}, \
   p##_block_panels, p##_chunk}

APART void multiply_lines(const Lines* lines, const Pointwise* layer, global const storage* source, int channels) {
  Block block;
  vec start[MOST_COLUMNS / WIDTH], sums[MOST_ROWS * MOST_COLUMNS / WIDTH];
  block.y = forward_axis(lines->y.count, lines->y.count, 1, 1, 0, 1);
  block.x = forward_axis(lines->x.count, lines->x.count, 1, 1, 0, 1);
  block.pitch = block.run = channels;
  const Output* output = &layer->output;
  const int first = lines->first_line * lines->x.count, pixels = lines->lines * lines->x.count;
  const int block_rows = ceil_div(ceil_div(pixels, ceil_div(pixels, MOST_ROWS)), TILE_ROWS) * TILE_ROWS;
  for (int panel = 0; panel * PANEL < output->channels; panel += layer->block_panels) {
    global const vec* panels = layer->panels + (size_t)panel * channels * VECTORS;
    for (int done = 0; done < pixels; done += block_rows) {
      place_block(&block, sums, first + done, min(block_rows, pixels - done), 0, panel, 1, output->channels,
                  layer->block_panels);
      load_bias(layer->bias, &block.stage, start);
      store_rest(&block, output, multiply_block(&block, output, source, layer->zeros, panels, layer->chunk, start));
    }
  }
}

// Grid: 1, blocks of lines. A layer with no columns is left out.
CPU_KERNEL void separable_convolve(global const StepState* state, global const storage* source,
                                   global const vec* taps, global const float* bias, int function,
                                   global storage* filtered, LINES_PARAMETERS, POINTWISE_PARAMETERS(first),
                                   POINTWISE_PARAMETERS(second)) {
  const Lines lines = own_lines(AXIS(y), AXIS(x), state->live, channels, strip, block_lines);
  if (lines.lines <= 0) return;
  const Tail tail = {0, 0, function};
  const Pointwise first = POINTWISE(first), second = POINTWISE(second);
  convolve_lines(&lines, source, taps, bias, filtered, &tail);
  multiply_lines(&lines, &first, filtered, channels);
  multiply_lines(&lines, &second, first_result, first_columns);
}
