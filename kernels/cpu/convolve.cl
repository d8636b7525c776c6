// The forward pass and the data gradient, as one product: pixels x (taps * run) times packed weights.
// A work-item takes a block of pixels and a few panels. It builds their sums in a private stage, a chunk of the run at
// a time so that both operands stay in the second-level cache, and then writes whole rows.
#include "cpu/axis.cl"
#include "cpu/block_moments.cl"
#include "cpu/output.cl"
#include "cpu/tile.cl"

#define FETCH_PIXELS 8  // how far ahead a depthwise convolution asks for its source

typedef struct {
  Axis y, x;
  int pitch, run;  // floats between source pixels, and read at each tap
  Stage stage;
  Corner corners[MOST_ROWS];
  int destinations[MOST_ROWS];
  bool padded[MOST_ROWS / TILE_ROWS];
} Block;

// With a `side` of 2 the pixels come in the order of 2x2 pooling, and the destinations are the pooled pixels.
// The last tile is filled up with repeats.
APART void place_pixels(Block* block, int first, int side) {
  const Axis *y = &block->y, *x = &block->x;
  const int shift = side - 1, last_in_cell = side * side - 1;
  Cursor cell = cursor_at(first >> 2 * shift, y->count >> shift, x->count >> shift);
  for (int tile = 0, row = 0; row < block->stage.rows; ++tile) {
    bool inside = true;
    for (int i = 0; i < TILE_ROWS; ++i, ++row) {
      const int part = row & last_in_cell;
      const Corner corner =
          corner_of(y, x, block->pitch, cell.sample, cell.y * side + (part >> 1), cell.x * side + (part & 1));
      block->corners[row] = corner;
      block->destinations[row] = (cell.sample * (y->destination_size >> shift) + y->first + cell.y * y->spacing) *
                                     (x->destination_size >> shift) +
                                 x->first + cell.x * x->spacing;
      inside &= tap_is_inside(y, x, corner, 0, 0) & tap_is_inside(y, x, corner, y->taps - 1, x->taps - 1);
      if (part == last_in_cell && row + 1 < block->stage.rows) advance(&cell);
    }
    block->padded[tile] = !inside;
  }
}

INLINE int filter_tap(const Block* block, int r, int s) {
  return (block->y.first_tap + r * block->y.tap_step) * block->x.filter_taps + block->x.first_tap +
         s * block->x.tap_step;
}

// `source` and `panel` point at the chunk's first channel. The sums are added to `from`, and go to the stage at `to`.
INLINE void multiply_tile(const Block* block, int tile_index, int vectors, global const float* source,
                          global const float* zeros, global const vec* panel, int chunk, size_t pace, const vec* from,
                          int from_step, vec* to) {
  const Corner* corners = block->corners + tile_index * TILE_ROWS;
  Tile tile;
  EACH_SUM(TILE_ROWS) tile.sums[i][j] = 0;
  for (int r = 0; r < block->y.taps; ++r) {
    for (int s = 0; s < block->x.taps; ++s) {
      const int offset = tap_offset(&block->y, &block->x, block->pitch, r, s);
      global const float* rows[TILE_ROWS];
      UNROLL for (int i = 0; i < TILE_ROWS; ++i) rows[i] = source + (corners[i].offset + offset);
      if (block->padded[tile_index]) {
        int any_inside = 0;
        UNROLL for (int i = 0; i < TILE_ROWS; ++i) {
          const int inside = tap_is_inside(&block->y, &block->x, corners[i], r, s);
          rows[i] = inside ? rows[i] : zeros;
          any_inside |= inside;
        }
        if (!any_inside) continue;
      }
      global const vec* b = panel + filter_tap(block, r, s) * block->run * VECTORS;
      multiply_run(&tile, vectors, rows, b, chunk, tile_index, pace);
    }
  }
  EACH_SUM(TILE_ROWS) to[i * block->stage.vectors + j] = from[i * from_step + j] + tile.sums[i][j];
}

APART void multiply_block(const Block* block, const Output* output, global const float* source,
                          global const float* zeros, global const vec* panels, int chunk, const vec* bias) {
  const Stage stage = block->stage;
  const size_t panel_size = block->y.filter_taps * block->x.filter_taps * block->run * VECTORS;
  const size_t pace = fetching_pace(stage.rows);
  for (int first = 0; first < block->run; first += chunk) {
    for (int panel = 0; panel * PANEL < stage.width; ++panel) {
      for (int row = 0; row < stage.rows; row += TILE_ROWS) {
        if (first + chunk >= block->run && output->pool_side == 1) {
          for (int i = 0; i < TILE_ROWS; ++i)
            fetch_output(output, stage.pixels[row + i], stage.first_channel + panel * PANEL, PANEL);
        }
        vec* to = stage.sums + row * stage.vectors + panel * VECTORS;
        const vec* from = first == 0 ? bias + panel * VECTORS : to;
        global const vec* b = panels + panel * panel_size + first * VECTORS;
        const int tile = row / TILE_ROWS, depth = min(chunk, block->run - first), step = first == 0 ? 0 : stage.vectors;
        if (is_half_empty(stage.width - panel * PANEL))
          multiply_tile(block, tile, HALF_VECTORS, source + first, zeros, b, depth, pace, from, step, to);
        else
          multiply_tile(block, tile, VECTORS, source + first, zeros, b, depth, pace, from, step, to);
      }
    }
  }
}

// Each column reads its own channel, so there is nothing to reuse from a register, and memory sets the pace.
APART void multiply_depthwise(const Block* block, const Output* output, global const float* source,
                              global const vec* panels, const vec* bias) {
  const Stage stage = block->stage;
  const Axis y = block->y, x = block->x;
  const int pitch = block->pitch, panel_size = y.filter_taps * x.filter_taps * VECTORS;
  const int next_pixel = tap_offset(&y, &x, pitch, 0, 1), next_tap = x.tap_step * VECTORS;
  for (int row = 0; row < stage.rows; ++row) {
    const Corner corner = block->corners[row];
    const TapRange rows = taps_inside(&y, corner.y), columns = taps_inside(&x, corner.x);
    fetch_output(output, stage.pixels[row], stage.first_channel, stage.width);
    for (int panel = 0, left = stage.width; left > 0; ++panel, left -= PANEL) {
      vec sums[VECTORS];
      UNROLL for (int j = 0; j < VECTORS; ++j) sums[j] = bias[panel * VECTORS + j];
      for (int r = rows.begin; r < rows.end; ++r) {
        global const float* a = source + (corner.offset + tap_offset(&y, &x, pitch, r, columns.begin) + panel * PANEL);
        global const vec* b = panels + panel * panel_size + filter_tap(block, r, columns.begin) * VECTORS;
        FETCH(a + FETCH_PIXELS * pitch);
        for (int s = columns.begin; s < columns.end; ++s, a += next_pixel, b += next_tap)
          DEPTHWISE_STEP(sums, a, b, left);
      }
      UNROLL for (int j = 0; j < VECTORS; ++j) stage.sums[row * stage.vectors + panel * VECTORS + j] = sums[j];
    }
  }
}

// Grid: groups * blocks of panels, blocks of pixels, phases of a strided data gradient.
// A group has `columns` of the destination's `channels`. `bias` and `moments` may be null.
CPU_KERNEL void convolve(global const StepState* state, global const float* source, global const vec* panels,
                         global const float* zeros, global const float* bias, global float* moments, OUTPUT_PARAMETERS,
                         AXIS_PARAMETERS(y), AXIS_PARAMETERS(x), int pitch, int run, int channels, int columns,
                         int depthwise, int gradient, int block_rows, int block_panels, int chunk) {
  Block block;
  block.y = gradient ? gradient_axis(AXIS(y), get_group_id(2) / x_stride) : AXIS(y);
  block.x = gradient ? gradient_axis(AXIS(x), get_group_id(2) % x_stride) : AXIS(x);
  const int first_row = get_group_id(1) * block_rows, whole_cells = -pool_side;
  const int rows =
      min(block_rows, state->live * (block.y.count & whole_cells) * (block.x.count & whole_cells) - first_row);
  if (rows <= 0) return;

  const int group_panels = ceil_div(columns, PANEL), group_blocks = ceil_div(group_panels, block_panels);
  const int group = (int)get_group_id(0) / group_blocks;
  const int first_panel = (int)get_group_id(0) % group_blocks * block_panels;
  const int first_channel = group * columns + first_panel * PANEL;
  const int width = min(block_panels * PANEL, columns - first_panel * PANEL);
  vec start[MOST_COLUMNS / WIDTH], sums[MOST_ROWS * MOST_COLUMNS / WIDTH];
  const Stage stage = {sums, block.destinations, rows, block_panels * VECTORS, first_channel, width};
  const Output output = OUTPUT(channels);
  block.pitch = pitch;
  block.run = run;
  block.stage = stage;
  place_pixels(&block, first_row, pool_side);
  load_bias(bias, &stage, start);

  panels += (size_t)(group * group_panels + first_panel) * y_taps * x_taps * run * VECTORS;
  if (depthwise)
    multiply_depthwise(&block, &output, source + first_channel, panels, start);
  else
    multiply_block(&block, &output, source + group * run, zeros, panels, chunk, start);
  store_stage(&output, &stage);
  if (moments) {
    block_moments(destination + (size_t)first_row * channels + first_channel, rows, channels, width,
                  moments + get_group_id(1) * 2 * channels + first_channel);
  }
}
