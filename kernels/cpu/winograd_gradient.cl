// Winograd's weight gradient: at each position, transformed patches times transformed tiles of dy, summed over the
// tiles. The sums are turned back to 3x3 before they leave the work-item, as splits for unpack_gradient. The slot holds
// zeros, short ends, sums [position][panel][row][PANEL], patches [position][tile][row] and
// dy [position][panel][tile][PANEL].
#include "cpu/winograd_transforms.cl"

typedef struct {
  int rows, columns;  // the unit's part of the run, and of dy's channels
  int part_rows, chunk_tiles;
  global vec *sums, *patches, *dy;
  size_t sum_step, patch_step, dy_step;
  Lookahead source_ahead, dy_ahead;
  vec bias[GRADIENT_COLUMNS / WIDTH];
} Part;

// Columns past the part's last are made from zeros.
APART void transform_dy(const Image* image, Cursor tile, int tiles, int first_channel, Part* part) {
  const int vectors = ceil_div(part->columns, PANEL) * VECTORS, next_tile = 4 * image->channels;
  const size_t step = part->dy_step;
  for (int t = 0; t < tiles; ++t, advance(&tile)) {
    global const storage* pixels[16];
    aim_at_pixels(image, tile, 4, first_channel, pixels);
    for (int v = 0; v < vectors; ++v) {
      const int c = v * WIDTH, left = part->columns - c;
      if (left <= 0) {
        for (int i = 0; i < 16; ++i) pixels[i] = image->zeros;
      } else if (left < WIDTH) {
        aim_at_short_ends(image, pixels, 16, c, left);
      }
      vec columns[6 * 4], total = 0;
      UNROLL for (int s = 0; s < 4; ++s) {
        vec line[4];
        UNROLL for (int r = 0; r < 4; ++r) {
          line[r] = load_storage(pixels[4 * r + s] + c, WIDTH);
          FETCH(pixels[4 * r + s] + c + next_tile);
        }
        total += (line[0] + line[1]) + (line[2] + line[3]);
        TILE_TO_POINTS(line, columns + s, 4);
      }
      part->bias[v] += total;
      global vec* to = part->dy + (v / VECTORS * part->chunk_tiles + t) * VECTORS + v % VECTORS;
      for (int r = 0; r < 6; ++r) TILE_TO_POINTS(columns + 4 * r, to + 6 * r * step, step);
    }
  }
}

INLINE void sum_over_tiles(global const float* patches, int pitch, global const vec* b, int tiles, int height,
                           bool fresh, global vec* sums) {
  global const float* rows[TILE_ROWS];
  UNROLL for (int i = 0; i < TILE_ROWS; ++i) rows[i] = patches + i;
  Tile tile;
  EACH_SUM(TILE_ROWS) tile.sums[i][j] = 0;
  for (int i = 0; i < height * PANEL; i += LINE) FETCH((global float*)sums + i);
  for (long k = 0; tiles > 0; --tiles, k += pitch, b += VECTORS) TILE_STEP(tile, height, VECTORS, rows, k, b);
  add_tile(&tile, height, height, fresh, sums);
}

// The rows are filled up to whole vectors, so tiles cover them exactly.
APART void multiply_chunk(Part* part, int tiles, bool fresh) {
  const int rows = whole_vectors(part->rows);
  for (int position = 0; position < POSITIONS; ++position) {
    global const float* patches = (global const float*)(part->patches + position * part->patch_step);
    for (int panel = 0; panel * PANEL < part->columns; ++panel) {
      global const vec* b = part->dy + position * part->dy_step + panel * part->chunk_tiles * VECTORS;
      global vec* sums = part->sums + position * part->sum_step + panel * part->part_rows * VECTORS;
      for (int row = 0, height; row < rows; row += height) {
        look_ahead(&part->source_ahead);
        look_ahead(&part->dy_ahead);
        height = tile_height(rows - row);
        if (height == TILE_ROWS)
          sum_over_tiles(patches + row, rows, b, tiles, TILE_ROWS, fresh, sums + row * VECTORS);
        else
          sum_over_tiles(patches + row, rows, b, tiles, SHORT_TILE_ROWS, fresh, sums + row * VECTORS);
      }
    }
  }
}

// `to` points at the part's first row, in the first tap of its panel.
APART void store_filters(const Part* part, int panel, int run, global vec* to) {
  global const vec* sums = part->sums + panel * part->part_rows * VECTORS;
  const size_t step = part->sum_step;
  for (int v = 0; v < part->rows * VECTORS; ++v) {
    vec columns[3 * 6], line[6];
    for (int s = 0; s < 6; ++s) {
      UNROLL for (int r = 0; r < 6; ++r) line[r] = sums[(6 * r + s) * step + v];
      points_to_filter(line, columns + s, 6);
    }
    for (int r = 0; r < 3; ++r) {
      points_to_filter(columns + 6 * r, line, 1);
      UNROLL for (int s = 0; s < 3; ++s) to[(3 * r + s) * run * VECTORS + v] = line[s];
    }
  }
}

// Grid: slots. A unit of work is one split's tiles, `part_rows` of the run and GRADIENT_COLUMNS of dy's `channels`.
CPU_KERNEL void winograd_gradient(global const StepState* state, global const storage* source, global const storage* dy,
                                  global vec* splits, global vec* slots, IMAGE_PARAMETERS, int run, int channels,
                                  int slot_floats, int part_rows, int chunk_tiles, int split_tiles) {
  global vec* slot = slots + get_group_id(0) * (slot_floats / WIDTH);
  const int zero_count = max(part_rows, GRADIENT_COLUMNS);
  EACH_VECTOR(zero_count) slot[v] = 0;
  global const storage* zeros = (global storage*)slot;
  global vec* short_ends = slot + position_step(zero_count);
  const Image source_image = {source, source_height, source_width, run, pad_top, pad_left, zeros, short_ends};
  const Image dy_image = {dy, height, width, channels, 0, 0, zeros, short_ends};
  Part part;
  part.part_rows = part_rows;
  part.chunk_tiles = chunk_tiles;
  part.sum_step = position_step(part_rows * GRADIENT_COLUMNS);
  part.patch_step = position_step(chunk_tiles * part_rows);
  part.dy_step = position_step(chunk_tiles * GRADIENT_COLUMNS);
  part.sums = short_ends + POSITIONS;
  part.patches = part.sums + POSITIONS * part.sum_step;
  part.dy = part.patches + POSITIONS * part.patch_step;

  const int down = ceil_div(height, 4), across = ceil_div(width, 4), live_tiles = state->live * down * across;
  const int parts = ceil_div(run, part_rows), column_blocks = ceil_div(channels, GRADIENT_COLUMNS);
  const size_t depth = 9 * run, panel_size = (depth + 1) * VECTORS;
  const int2 units = own_units(ceil_div(live_tiles, split_tiles) * column_blocks * parts);
  for (int unit = units.x; unit < units.y; ++unit) {
    const Cursor place = cursor_at(unit, column_blocks, parts);
    const int split = place.sample, first_column = place.y * GRADIENT_COLUMNS, first_row = place.x * part_rows;
    const int begin = split * split_tiles, end = min(begin + split_tiles, live_tiles);
    part.rows = min(part_rows, run - first_row);
    part.columns = min(GRADIENT_COLUMNS, channels - first_column);
    EACH_VECTOR(GRADIENT_COLUMNS) part.bias[v] = 0;
    for (int first = begin; first < end; first += chunk_tiles) {
      const Cursor tile = cursor_at(first, down, across);
      const int tiles = min(chunk_tiles, end - first);
      transform_patches(&source_image, tile, tiles, first_row, part.rows, part.patches, part.patch_step);
      transform_dy(&dy_image, tile, tiles, first_column, &part);
      const int turns = POSITIONS * ceil_div(part.columns, PANEL) * ceil_div(part.rows, TILE_ROWS);
      part.source_ahead =
          lookahead_for(&source_image, first_row, part.rows, first + tiles, tiles, down * across, turns);
      part.dy_ahead = lookahead_for(&dy_image, first_column, part.columns, first + tiles, tiles, down * across, turns);
      multiply_chunk(&part, tiles, first == begin);
    }
    global vec* to = splits + (split * ceil_div(channels, PANEL) + first_column / PANEL) * panel_size;
    for (int panel = 0; panel * PANEL < part.columns; ++panel, to += panel_size) {
      store_filters(&part, panel, run, to + first_row * VECTORS);
      if (first_row == 0)
        for (int j = 0; j < VECTORS; ++j) to[depth * VECTORS + j] = part.bias[panel * VECTORS + j];
    }
  }
}
