// The forward pass and the data gradient in bf16. Each tap's run is cut into slices of 32 channels, and each slice is
// a step. A work-item copies a few steps of 32 pixels into squares, and multiplies them by each of its panels.
// The packed weights are [panel][tap][slice] squares, with zeros past the run and the columns.
#define B_SPACE global
#define FETCHED 4  // so eight tiles of pixels fetch the next chunk of weights
#include "cpu/block.cl"
#include "cpu/pair_tile.cl"

#define CHUNK 9  // steps, whose squares of `a` and of one panel fit the first-level cache

// Grid: panels, taps.
CPU_KERNEL void pack_pairs(global const storage* weights, global uint* squares, int columns, int taps, int run,
                           int column_stride, int tap_stride, int run_stride) {
  const int first = get_group_id(0) * SIDE, tap = get_group_id(1), pairs = ceil_div(run, SIDE) * SIDE / 2;
  const int width = min(SIDE, columns - first);
  weights += first * column_stride + tap * tap_stride;
  squares += (get_group_id(0) * taps + tap) * pairs * SIDE;
  for (int k = 0; k < 2 * pairs; k += 2) {
    global const storage *even = weights + k * run_stride, *odd = even + run_stride;
    global uint* row = squares + (k / SIDE * SQUARE + k % SIDE / 2) * 16;
    if (width == SIDE && k + 1 < run && column_stride == 1) {
      UNROLL for (int j = 0; j < 2; ++j)((global uint16*)row)[16 * j] =
          as_uint16(load_storage(even + 16 * j, 16)) >> 16 | as_uint16(load_storage(odd + 16 * j, 16));
      continue;
    }
    for (int j = 0; j < SIDE; ++j) {
      const uint low = j < width && k < run ? even[j * column_stride] : 0;
      row[j / 16 * 256 + j % 16] = low | (j < width && k + 1 < run ? (uint)odd[j * column_stride] << 16 : 0);
    }
  }
}

APART void gather_squares(const Source* source, const Corners* corners, Cursor step, int steps, uint16* to) {
  global const storage* values = source->values;
  for (; steps > 0; --steps, advance(&step), to += SQUARE) {
    Slice slice;
    aim_at_slice(&slice, source, corners, step);
    if (LIKELY(slice.is_safe))
      _Pragma("unroll 8") for (int i = 0; i < SIDE; ++i) to[i] = load_line(values, &slice, i, true).pairs;
    else
      for (int i = 0; i < SIDE; ++i) to[i] = load_line(values, &slice, i, false).pairs;
    fetch_after_slice(source, &slice, step, 2 * SIDE);
  }
}

APART void multiply_squares(const Block* block, const Output* output, const Source* source,
                            global const uint16* panels) {
  const Stage stage = block->stage;
  const int slices = ceil_div(block->run, SIDE), all_steps = block->y.taps * block->x.taps * slices;
  const size_t panel_size = block->y.filter_taps * block->x.filter_taps * slices * SQUARE;
  Corners corners[MOST_ROWS / SIDE];
  for (int tile = 0; tile * SIDE < stage.rows; ++tile)
    for (int i = 0; i < SIDE; ++i) set_corner(corners + tile, i, block->corners[tile * SIDE + i]);
  uint16 a[CHUNK * SQUARE];
  int b_squares[CHUNK];
  begin_products();
  for (int first = 0, steps; first < all_steps; first += steps) {
    steps = ceil_div(all_steps - first, ceil_div(all_steps - first, CHUNK));
    const Cursor start = cursor_at(first, block->x.taps, slices);
    Cursor step = start;
    for (int i = 0; i < steps; ++i, advance(&step))
      b_squares[i] = filter_tap(block, step.sample, step.y) * slices + step.x;
    const int next = (filter_tap(block, step.sample, step.y) * slices + step.x) * SQUARE;
    for (int row = 0; row < stage.rows; row += SIDE) {
      gather_squares(source, corners + row / SIDE, start, steps, a);
      for (int panel = 0; panel * SIDE < stage.width; ++panel) {
        for (int i = 0; first + steps == all_steps && i < SIDE; ++i) {
          const size_t at = (size_t)stage.pixels[row + i] * output->channels + stage.first_channel + panel * SIDE;
          FETCH_FOR_LATER(output->values + at);
          if (output->tail.addend) FETCH_FOR_LATER(output->tail.addend + at);
          if (output->tail.saved) FETCH_FOR_LATER(output->tail.saved + at);
        }
        global const uint16* b = panels + panel * panel_size;
        multiply_pairs(stage.sums + row * stage.vectors + 2 * panel, stage.vectors, stage.rows - row, a, b, b_squares,
                       steps, (size_t)(b + next + row / SIDE * steps * FETCHED));
      }
    }
  }
  end_products();
}

// For one group. The source has `size` values. `bias` and `moments` may be null.
CPU_KERNEL void pair_convolve(global const StepState* state, global const storage* source, global const uint16* panels,
                              global const float* bias, global float* moments, OUTPUT_PARAMETERS, BLOCK_PARAMETERS,
                              int size) {
  Block block;
  vec sums[MOST_ROWS * MOST_COLUMNS / WIDTH];
  if (!FIND_BLOCK(&block, sums)) return;
  const Output output = OUTPUT(channels);
  const int vectors = block.stage.vectors;
  load_bias(bias, &block.stage, sums);
  for (int row = 1; row < ceil_div(block.stage.rows, SIDE) * SIDE; ++row)
    for (int v = 0; v < vectors; ++v) sums[row * vectors + v] = sums[v];
  const Source from = {source, block.y, block.x, pitch, run, size};
  multiply_squares(&block, &output, &from,
                   panels + (size_t)block.first_panel * y_taps * x_taps * ceil_div(run, SIDE) * SQUARE);
  store_stage(&output, &block.stage);
  take_moments(&block, &output, moments);
}
