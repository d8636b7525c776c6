// A work-item's share of a forward pass or a data gradient: a block of pixels, and a few panels of columns.
#ifndef CPU_BLOCK
#define CPU_BLOCK
#include "cpu/axis.cl"
#include "cpu/block_moments.cl"
#include "cpu/output.cl"
#include "cpu/tile.cl"

typedef struct {
  Axis y, x;
  int pitch, run;  // values between source pixels, and read at each tap
  int group, first_panel, first_row;
  Stage stage;
  Corner corners[MOST_ROWS];
  int destinations[MOST_ROWS];
  bool padded[MOST_ROWS / TILE_ROWS];
} Block;

// A group has `columns` of the destination's `channels`.
#define BLOCK_PARAMETERS                                                                                              \
  AXIS_PARAMETERS(y), AXIS_PARAMETERS(x), int pitch, int run, int channels, int columns, int depthwise, int gradient, \
      int block_rows, int block_panels

// The grid is groups * blocks of panels, blocks of pixels, and the phases of a strided data gradient.
#define FIND_BLOCK(block, sums)                                                                                  \
  ((block)->y = gradient ? gradient_axis(AXIS(y), get_group_id(2) / x_stride) : AXIS(y),                         \
   (block)->x = gradient ? gradient_axis(AXIS(x), get_group_id(2) % x_stride) : AXIS(x), (block)->pitch = pitch, \
   (block)->run = run, find_block(block, sums, state->live, pool_side, columns, block_rows, block_panels))

// Each pixel reads its own place in the source.
INLINE bool is_pointwise(const Axis* axis) {
  return axis->taps == 1 && axis->stride == 1 && axis->spacing == 1 && axis->origin == 0 &&
         axis->count == axis->source_size;
}

// With a `side` of 2 the pixels come in the order of 2x2 pooling, and the destinations are the pooled pixels.
// The last tile is filled up with repeats.
INLINE void place_pixels_by(Block* block, int side) {
  const Axis y = block->y, x = block->x;
  const int shift = side - 1, last_in_cell = side * side - 1, rows = block->stage.rows, pitch = block->pitch;
  Cursor cell = cursor_at(block->first_row >> 2 * shift, y.count >> shift, x.count >> shift);
  for (int tile = 0, row = 0; row < rows; ++tile) {
    bool inside = true;
    for (int i = 0; i < TILE_ROWS; ++i, ++row) {
      const int part = row & last_in_cell;
      const Corner corner =
          corner_of(&y, &x, pitch, cell.sample, cell.y * side + (part >> 1), cell.x * side + (part & 1));
      block->corners[row] = corner;
      block->destinations[row] =
          (cell.sample * (y.destination_size >> shift) + y.first + cell.y * y.spacing) * (x.destination_size >> shift) +
          x.first + cell.x * x.spacing;
      inside &= tap_is_inside(&y, &x, corner, 0, 0) & tap_is_inside(&y, &x, corner, y.taps - 1, x.taps - 1);
      if (part == last_in_cell && row + 1 < rows) advance(&cell);
    }
    block->padded[tile] = !inside;
  }
}

APART void place_pixels(Block* block, int side) {
  if (side == 2) return place_pixels_by(block, 2);
  if (!is_pointwise(&block->y) || !is_pointwise(&block->x)) return place_pixels_by(block, 1);
  const int first = block->first_row, rows = block->stage.rows, pitch = block->pitch, tiles = ceil_div(rows, TILE_ROWS);
  for (int tile = 0; tile < tiles; ++tile) block->padded[tile] = false;
  for (int row = 0; row < tiles * TILE_ROWS; ++row) {
    const Corner corner = {0, 0, (first + min(row, rows - 1)) * pitch};
    block->corners[row] = corner;
    block->destinations[row] = first + min(row, rows - 1);
  }
}

// Each thread takes a run of neighbouring work-groups. With few blocks of pixels, the last is often much shorter than
// the others, so the threads share out the panels instead. Each then also reads only its part of the weights.
INLINE int2 own_column_and_row(void) {
  const int columns = get_num_groups(0), rows = get_num_groups(1), place = get_group_id(1) * columns + get_group_id(0);
  return rows <= columns ? (int2)(place / rows, place % rows) : (int2)(get_group_id(0), get_group_id(1));
}

INLINE void place_block(Block* block, vec* sums, int first_row, int rows, int group, int first_panel, int pool_side,
                        int columns, int block_panels) {
  block->first_row = first_row;
  block->group = group;
  block->first_panel = first_panel;
  const Stage stage = {sums,
                       block->destinations,
                       rows,
                       block_panels * VECTORS,
                       group * columns + first_panel * PANEL,
                       min(block_panels * PANEL, columns - first_panel * PANEL)};
  block->stage = stage;
  place_pixels(block, pool_side);
}

// Returns whether it has any live pixels.
INLINE bool find_block(Block* block, vec* sums, int live, int pool_side, int columns, int block_rows,
                       int block_panels) {
  const int whole_cells = -pool_side, blocks = ceil_div(ceil_div(columns, PANEL), block_panels);
  const int2 own = own_column_and_row();
  const int first_row = own.y * block_rows;
  const int rows = min(block_rows, live * (block->y.count & whole_cells) * (block->x.count & whole_cells) - first_row);
  if (rows <= 0) return false;
  place_block(block, sums, first_row, rows, own.x / blocks, own.x % blocks * block_panels, pool_side, columns,
              block_panels);
  return true;
}

INLINE int filter_tap(const Block* block, int r, int s) {
  return (block->y.first_tap + r * block->y.tap_step) * block->x.filter_taps + block->x.first_tap +
         s * block->x.tap_step;
}

// Of what the block has stored. `moments` may be null.
INLINE void take_moments(const Block* block, const Output* output, global float* moments) {
  if (!moments) return;
  const int channels = output->channels, first = block->stage.first_channel;
  block_moments(output->values + (size_t)block->first_row * channels + first, block->stage.rows, channels,
                block->stage.width, moments + own_column_and_row().y * 2 * channels + first);
}

#endif
