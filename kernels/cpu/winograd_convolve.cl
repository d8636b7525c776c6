// Winograd's forward pass and data gradient. A work-item transforms a block of patches, and then multiplies them by a
// few panels at a time and stores their tiles. A panel of transformed filters is [position][run][PANEL].
// The slot holds zeros [run], short ends, products [position][tile][UNIT_COLUMNS], patches [position][tile][run], and
// one panel if the panels are not stored. The zeros' and patches' runs are rounded up to whole vectors.
#include "cpu/output.cl"
#include "cpu/pack.cl"
#include "cpu/winograd_transforms.cl"

#define UNIT_VECTORS (UNIT_COLUMNS / WIDTH)

// The steps of one panel from `first` on. A data gradient's filters are `flipped`.
APART void transform_steps(const Filters* filters, global const storage* weights, int flipped, int panel, int first,
                           global vec* to) {
  const int count = min(PACK_DEPTH, filters->run - first);
  Lanes taps[9][PACK_BLOCK + 1];
  for (int tap = 0; tap < 9; ++tap)
    gather_panel(filters, weights, panel, tap * filters->run + first, count, taps[flipped ? 8 - tap : tap]);

  const size_t step = position_step(filters->run * PANEL);
  for (int v = 0; v < count * VECTORS; ++v) {
    vec columns[6 * 3];
    UNROLL for (int s = 0; s < 3; ++s) {
      const vec line[3] = {taps[s][v].all, taps[3 + s][v].all, taps[6 + s][v].all};
      FILTER_TO_POINTS(line, columns + s, 3);
    }
    for (int r = 0; r < 6; ++r) FILTER_TO_POINTS(columns + 3 * r, to + 6 * r * step + first * VECTORS + v, step);
  }
}

INLINE size_t panel_vectors(int run) { return POSITIONS * position_step(run * PANEL); }

// Grid: panels, blocks of the run.
CPU_KERNEL void transform_filters(global const storage* weights, global vec* panels, FILTER_PARAMETERS, int flipped) {
  const Filters filters = FILTERS;
  transform_steps(&filters, weights, flipped, get_group_id(0), get_group_id(1) * PACK_DEPTH,
                  panels + get_group_id(0) * panel_vectors(run));
}

typedef struct {
  int count, run;
  global vec *patches, *products;
  size_t patch_step, product_step;
  Lookahead ahead;
  int pixels[MOST_TILES][16];  // as a Stage has them
} Tiles;

// The stage's row for a tile's pixel: each four rows are one 2x2 cell.
INLINE int stage_row(int r, int s) { return r / 2 * 8 + s / 2 * 4 + r % 2 * 2 + s % 2; }

// `height` and `width` are those before pooling.
APART void place_tiles(Tiles* tiles, Cursor tile, int height, int width, int pool_side) {
  const int shift = pool_side - 1;
  for (int t = 0; t < tiles->count; ++t, advance(&tile)) {
    UNROLL for (int i = 0; i < 16; ++i) {
      const int y = (4 * tile.y + i / 4) >> shift, x = (4 * tile.x + i % 4) >> shift;
      const bool inside = y < height >> shift && x < width >> shift;
      tiles->pixels[t][stage_row(i / 4, i % 4)] =
          inside ? (tile.sample * (height >> shift) + y) * (width >> shift) + x : -1;
    }
  }
}

// One panel, at every position. Its columns of the output are fetched on the way.
APART void multiply_positions(Tiles* tiles, global const vec* panel, global vec* products, const Output* output,
                              int first_channel) {
  const int count = tiles->count, run = tiles->run, pitch = whole_vectors(run);
  const size_t pace = fetching_pace(count), panel_step = position_step(run * PANEL);
  int fetched = 0;
  for (int position = 0; position < POSITIONS; ++position, panel += panel_step, products += tiles->product_step) {
    global const float* patches = (global const float*)(tiles->patches + position * tiles->patch_step);
    for (int t = 0; t < count; t += TILE_ROWS) {
      for (int i = 0; i < 3 && fetched < 16 * count; ++i, fetched += output->pool_side * output->pool_side)
        fetch_output(output, max(tiles->pixels[fetched / 16][fetched % 16], 0), first_channel, PANEL);
      look_ahead(&tiles->ahead);
      global const float* rows[TILE_ROWS];
      UNROLL for (int i = 0; i < TILE_ROWS; ++i) rows[i] = patches + min(t + i, count - 1) * pitch;
      Tile tile;
      EACH_SUM(TILE_ROWS) tile.sums[i][j] = 0;
      multiply_run(&tile, VECTORS, rows, panel, run, t / TILE_ROWS, pace);
      EACH_SUM(TILE_ROWS) products[(t + i) * UNIT_VECTORS + j] = tile.sums[i][j];
    }
  }
}

APART void store_tiles(const Tiles* tiles, const Output* output, global const float* bias, int first_channel,
                       int width) {
  vec start[UNIT_VECTORS], sums[16 * UNIT_VECTORS];
  Stage stage = {sums, 0, 16, UNIT_VECTORS, first_channel, width};
  load_bias(bias, &stage, start);
  const size_t step = tiles->product_step;
  for (int t = 0; t < tiles->count; ++t) {
    EACH_VECTOR(width) {
      global const vec* products = tiles->products + t * UNIT_VECTORS + v;
      vec columns[4 * 6], line[6];
      for (int s = 0; s < 6; ++s) {
        UNROLL for (int r = 0; r < 6; ++r) line[r] = products[(6 * r + s) * step];
        points_to_tile(line, columns + s, 6);
      }
      for (int r = 0; r < 4; ++r) {
        points_to_tile(columns + 6 * r, line, 1);
        UNROLL for (int s = 0; s < 4; ++s) sums[stage_row(r, s) * UNIT_VECTORS + v] = line[s] + start[v];
      }
    }
    stage.pixels = tiles->pixels[t];
    store_stage(output, &stage);
  }
}

// Grid: slots. A unit of work is a block of tiles times UNIT_COLUMNS of the destination's `columns`.
// Without `panels`, each is transformed from the weights just before its use.
CPU_KERNEL void winograd_convolve(global const StepState* state, global const storage* source, global const float* bias,
                                  global vec* slots, global const storage* weights, global const vec* panels,
                                  FILTER_PARAMETERS, int flipped, OUTPUT_PARAMETERS, IMAGE_PARAMETERS, int slot_floats,
                                  int block_tiles) {
  global vec* slot = slots + get_group_id(0) * (slot_floats / WIDTH);
  global vec* short_ends = slot + position_step(whole_vectors(run));
  const Image image = {source, source_height, source_width, run, pad_top, pad_left, (global storage*)slot, short_ends};
  const Filters filters = FILTERS;
  const Output output = OUTPUT(columns);
  EACH_VECTOR(run) slot[v] = 0;
  Tiles tiles;
  tiles.run = run;
  tiles.patch_step = position_step(block_tiles * whole_vectors(run));
  tiles.product_step = position_step(block_tiles * UNIT_COLUMNS);
  tiles.products = short_ends + POSITIONS;
  tiles.patches = tiles.products + POSITIONS * tiles.product_step;
  global vec* own_panel = tiles.patches + POSITIONS * tiles.patch_step;

  const int down = ceil_div(height, 4), across = ceil_div(width, 4), live_tiles = state->live * down * across;
  const int block_units = ceil_div(columns, UNIT_COLUMNS);
  const int2 units = own_units(ceil_div(live_tiles, block_tiles) * block_units);
  for (int unit = units.x; unit < units.y; ++unit) {
    const int first_tile = unit / block_units * block_tiles, first_channel = unit % block_units * UNIT_COLUMNS;
    if (unit == units.x || first_channel == 0) {
      const Cursor tile = cursor_at(first_tile, down, across);
      tiles.count = min(block_tiles, live_tiles - first_tile);
      place_tiles(&tiles, tile, height, width, pool_side);
      transform_patches(&image, tile, tiles.count, 0, run, tiles.patches, tiles.patch_step);
      tiles.ahead = lookahead_for(&image, 0, run, first_tile + block_tiles, block_tiles, down * across,
                                  ceil_div(columns, PANEL) * POSITIONS * block_tiles / TILE_ROWS);
    }
    const int unit_width = min(UNIT_COLUMNS, columns - first_channel);
    for (int column = 0; column < unit_width; column += PANEL) {
      const int panel = (first_channel + column) / PANEL;
      for (int first = 0; !panels && first < run; first += PACK_DEPTH)
        transform_steps(&filters, weights, flipped, panel, first, own_panel);
      multiply_positions(&tiles, panels ? panels + panel * panel_vectors(run) : own_panel,
                         tiles.products + column / WIDTH, &output, panel * PANEL);
    }
    store_tiles(&tiles, &output, bias, first_channel, unit_width);
  }
}
