// The forward pass and the data gradient, as one product: pixels x (taps * run) times packed weights.
// A work-item takes a block of pixels and a few panels. It builds their sums in a private stage, a chunk of the run at
// a time so that both operands stay in the second-level cache, and then writes whole rows.
#include "cpu/axis.cl"
#include "cpu/block_moments.cl"
#include "cpu/maximum.cl"
#include "cpu/tail.cl"
#include "cpu/tile.cl"

typedef struct {
  Axis y, x;
  int pitch, run;  // floats between source pixels, and read at each tap
  int rows;        // pixels in the block
  int width;       // columns in the block
  int vectors;     // between the stage's rows
  Corner corners[MOST_ROWS];
  int destinations[MOST_ROWS];  // in pixels
  bool padded[MOST_ROWS / TILE_ROWS];
} Block;

// With a `side` of 2 the pixels come in the order of 2x2 pooling, and the destinations are the pooled pixels.
// The last tile is filled up with repeats.
APART void place_pixels(Block* block, int first, int side) {
  const Axis *y = &block->y, *x = &block->x;
  const int shift = side - 1, last_in_cell = side * side - 1;
  Cursor cell = cursor_at(first >> 2 * shift, y->count >> shift, x->count >> shift);
  for (int tile = 0, row = 0; row < block->rows; ++tile) {
    bool inside = true;
    for (int i = 0; i < TILE_ROWS; ++i, ++row) {
      const int part = row & last_in_cell;
      const Corner corner =
          corner_of(y, x, block->pitch, cell.sample, cell.y * side + (part >> 1), cell.x * side + (part & 1));
      block->corners[row] = corner;
      block->destinations[row] =
          (cell.sample * (y->destination_size >> shift) + y->first + cell.y * y->spacing) *
              (x->destination_size >> shift) + x->first + cell.x * x->spacing;
      inside &= tap_is_inside(y, x, corner, 0, 0) & tap_is_inside(y, x, corner, y->taps - 1, x->taps - 1);
      if (part == last_in_cell && row + 1 < block->rows) advance(&cell);
    }
    block->padded[tile] = !inside;
  }
}

INLINE int filter_tap(const Block* block, int r, int s) {
  return (block->y.first_tap + r * block->y.tap_step) * block->x.filter_taps + block->x.first_tap +
         s * block->x.tap_step;
}

// `source` and `panel` point at the chunk's first channel. The sums are added to `from`, and go to the stage at `to`.
INLINE void multiply_tile(const Block* block, int tile_index, global const float* source, global const float* zeros,
                          global const vec* panel, int chunk, const vec* from, int from_step, vec* to) {
  const Corner* corners = block->corners + tile_index * TILE_ROWS;
  Tile tile;
  EACH_SUM(TILE_ROWS) tile.sums[i][j] = 0;
  for (int r = 0; r < block->y.taps; ++r) {
    for (int s = 0; s < block->x.taps; ++s) {
      const int offset = tap_offset(&block->y, &block->x, block->pitch, r, s);
      global const float* rows[TILE_ROWS];
      UNROLL for (int i = 0; i < TILE_ROWS; ++i) rows[i] = source + (corners[i].offset + offset);
      if (block->padded[tile_index]) {
        UNROLL for (int i = 0; i < TILE_ROWS; ++i)
          rows[i] = tap_is_inside(&block->y, &block->x, corners[i], r, s) ? rows[i] : zeros;
      }
      global const vec* b = panel + filter_tap(block, r, s) * block->run * VECTORS;
      for (long k = 0; k < chunk; ++k, b += VECTORS) TILE_STEP(tile, TILE_ROWS, rows, k, b);
    }
  }
  EACH_SUM(TILE_ROWS) to[i * block->vectors + j] = from[i * from_step + j] + tile.sums[i][j];
}

APART void multiply_block(const Block* block, global const float* source, global const float* zeros,
                           global const vec* panels, int chunk, const vec* bias, vec* stage) {
  const size_t panel_size = block->y.filter_taps * block->x.filter_taps * block->run * VECTORS;
  for (int first = 0; first < block->run; first += chunk) {
    for (int panel = 0; panel * PANEL < block->width; ++panel) {
      for (int row = 0; row < block->rows; row += TILE_ROWS) {
        vec* to = stage + row * block->vectors + panel * VECTORS;
        multiply_tile(block, row / TILE_ROWS, source + first, zeros, panels + panel * panel_size + first * VECTORS,
                      min(chunk, block->run - first), first == 0 ? bias + panel * VECTORS : to,
                      first == 0 ? 0 : block->vectors, to);
      }
    }
  }
}

// Each column reads its own channel, so there is nothing to reuse from a register.
APART void multiply_depthwise(const Block* block, global const float* source, global const vec* panels,
                               const vec* bias, vec* stage) {
  const int panel_size = block->y.filter_taps * block->x.filter_taps * VECTORS;
  for (int row = 0; row < block->rows; ++row, stage += block->vectors) {
    const Corner corner = block->corners[row];
    EACH_VECTOR(block->width) stage[v] = bias[v];
    for (int r = 0; r < block->y.taps; ++r) {
      for (int s = 0; s < block->x.taps; ++s) {
        if (!tap_is_inside(&block->y, &block->x, corner, r, s)) continue;
        global const float* x = source + (corner.offset + tap_offset(&block->y, &block->x, block->pitch, r, s));
        global const vec* b = panels + filter_tap(block, r, s) * VECTORS;
        EACH_VECTOR(block->width) stage[v] += load(x + c, left) * b[(uint)v / VECTORS * panel_size + (uint)v % VECTORS];
      }
    }
  }
}

// Leaves each cell's maximum in its first row.
APART void pool_stage(const Block* block, vec* stage, global uchar* choice, int channels) {
  for (int row = 0; row < block->rows; row += 4, stage += 4 * block->vectors) {
    EACH_VECTOR(block->width) {
      Maximum maximum = {stage[v], 0};
      UNROLL for (int tap = 1; tap < 4; ++tap) keep_larger(&maximum, stage[tap * block->vectors + v], tap);
      stage[v] = maximum.value;
      if (choice) store_choice(choice + (size_t)block->destinations[row] * channels + c, maximum.tap, left);
    }
  }
}

APART void store_stage(const Block* block, const vec* stage, int row_step, Tail tail, global float* destination,
                       int first_channel, int channels) {
  const int rows = block->rows, width = block->width, stage_step = row_step * block->vectors;
  for (int row = 0; row < rows; row += row_step, stage += stage_step) {
    const size_t at = (size_t)block->destinations[row] * channels + first_channel;
    EACH_VECTOR(width) store(destination + at + c, apply_tail(&tail, stage[v], at + c, left), left);
  }
}

// Grid: groups * blocks of panels, blocks of pixels, phases of a strided data gradient.
// A group has `columns` of the destination's `channels`. `bias`, `choice` and `moments` may be null.
CPU_KERNEL void convolve(global const StepState* state, global const float* source, global const vec* panels,
                     global const float* zeros, global const float* bias, global float* destination,
                     global uchar* choice, global float* moments, TAIL_PARAMETERS, AXIS_PARAMETERS(y),
                     AXIS_PARAMETERS(x), int pitch, int run, int channels, int columns, int depthwise, int gradient,
                     int pool_side, int block_rows, int block_panels, int chunk) {
  Block block;
  block.y = gradient ? gradient_axis(AXIS(y), get_group_id(2) / x_stride) : AXIS(y);
  block.x = gradient ? gradient_axis(AXIS(x), get_group_id(2) % x_stride) : AXIS(x);
  const int first_row = get_group_id(1) * block_rows, whole_cells = -pool_side;
  block.rows = min(block_rows, state->live * (block.y.count & whole_cells) * (block.x.count & whole_cells) - first_row);
  if (block.rows <= 0) return;

  const int group_panels = ceil_div(columns, PANEL), group_blocks = ceil_div(group_panels, block_panels);
  const int group = (int)get_group_id(0) / group_blocks, first_panel = (int)get_group_id(0) % group_blocks * block_panels;
  const int first_channel = group * columns + first_panel * PANEL;
  block.pitch = pitch;
  block.run = run;
  block.width = min(block_panels * PANEL, columns - first_panel * PANEL);
  block.vectors = block_panels * VECTORS;
  place_pixels(&block, first_row, pool_side);

  vec start[MOST_COLUMNS / WIDTH], stage[MOST_ROWS * MOST_COLUMNS / WIDTH];
  for (int v = 0; v < block.vectors; ++v) start[v] = 0;
  if (bias) EACH_VECTOR(block.width) start[v] = load(bias + first_channel + c, left);
  panels += (size_t)(group * group_panels + first_panel) * y_taps * x_taps * run * VECTORS;
  if (depthwise)
    multiply_depthwise(&block, source + first_channel, panels, start, stage);
  else
    multiply_block(&block, source + group * run, zeros, panels, chunk, start, stage);

  if (pool_side == 2) pool_stage(&block, stage, choice ? choice + first_channel : 0, channels);
  const Tail tail = TAIL;
  store_stage(&block, stage, pool_side * pool_side, tail, destination, first_channel, channels);
  if (moments) {
    block_moments(destination + (size_t)first_row * channels + first_channel, block.rows, channels, block.width,
                  moments + get_group_id(1) * 2 * channels + first_channel);
  }
}
