// The forward pass and the data gradient in bf16. Each tap's run is cut into slices of 32 channels, and each slice is
// a step. A work-item copies a few steps of 32 pixels into squares, and multiplies them by each of its panels.
// The packed weights are [panel][tap][slice] squares, with zeros past the run and the columns.
#define B_SPACE global
#include "cpu/block.cl"
#include "cpu/pair_tile.cl"

#define CHUNK 8  // steps, whose squares of `a` and of one panel fit the first-level cache

// Grid: panels, taps.
CPU_KERNEL void pack_pairs(global const storage* weights, global uint* squares, int columns, int taps, int run,
                           int column_stride, int tap_stride, int run_stride) {
  const int first = get_group_id(0) * SIDE, tap = get_group_id(1), pairs = ceil_div(run, SIDE) * SIDE / 2;
  const int width = min(SIDE, columns - first);
  weights += first * column_stride + tap * tap_stride;
  squares += (get_group_id(0) * taps + tap) * pairs * SIDE;
  for (int k = 0; k < 2 * pairs; k += 2, squares += SIDE) {
    global const storage *even = weights + k * run_stride, *odd = even + run_stride;
    if (width == SIDE && k + 1 < run && column_stride == 1) {
      UNROLL for (int j = 0; j < 2; ++j)((global uint16*)squares)[j] =
          as_uint16(load_storage(even + 16 * j, 16)) >> 16 | as_uint16(load_storage(odd + 16 * j, 16));
      continue;
    }
    for (int j = 0; j < SIDE; ++j) {
      const uint low = j < width && k < run ? even[j * column_stride] : 0;
      squares[j] = low | (j < width && k + 1 < run ? (uint)odd[j * column_stride] << 16 : 0);
    }
  }
}

// `step` counts [y][x] of the taps that reach this phase, and then slices.
APART void gather_squares(const Block* block, int tile, global const storage* source, int size, Cursor step, int steps,
                          uint16* to) {
  const Axis y = block->y, x = block->x;
  const Corner* corners = block->corners + tile * SIDE;
  const bool padded = block->padded[tile];
  for (; steps > 0; --steps, advance(&step), to += SQUARE) {
    const int r = step.sample, s = step.y, count = block->run - step.x * SIDE;
    const int offset = tap_offset(&y, &x, block->pitch, r, s) + step.x * SIDE;
    const uint16 mask = line_mask(count);
    for (int i = 0; i < SIDE; ++i) {
      const bool inside = !padded || tap_is_inside(&y, &x, corners[i], r, s);
      to[i] = inside ? load_line(source, corners[i].offset + offset, size, count, mask).pairs : (uint16)0;
    }
  }
}

APART void multiply_squares(const Block* block, global const storage* source, int size, global const uint16* panels) {
  const Stage stage = block->stage;
  const int slices = ceil_div(block->run, SIDE), all_steps = block->y.taps * block->x.taps * slices;
  const size_t panel_size = block->y.filter_taps * block->x.filter_taps * slices * SQUARE;
  uint16 a[CHUNK * SQUARE];
  int b_squares[CHUNK];
  begin_products();
  for (int first = 0, steps; first < all_steps; first += steps) {
    steps = ceil_div(all_steps - first, ceil_div(all_steps - first, CHUNK));
    const Cursor start = cursor_at(first, block->x.taps, slices);
    Cursor step = start;
    for (int i = 0; i < steps; ++i, advance(&step))
      b_squares[i] = filter_tap(block, step.sample, step.y) * slices + step.x;
    for (int row = 0; row < stage.rows; row += SIDE) {
      gather_squares(block, row / SIDE, source, size, start, steps, a);
      for (int panel = 0; panel * SIDE < stage.width; ++panel) {
        multiply_pairs(stage.sums + row * stage.vectors + 2 * panel, stage.vectors, stage.rows - row, a,
                       panels + panel * panel_size, b_squares, steps);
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
  multiply_squares(&block, source, size,
                   panels + (size_t)block.first_panel * y_taps * x_taps * ceil_div(run, SIDE) * SQUARE);
  store_stage(&output, &block.stage);
  take_moments(&block, &output, moments);
}
