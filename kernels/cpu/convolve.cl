// The forward pass and the data gradient, as one product: pixels x (taps * run) times packed weights.
// A work-item takes a block of pixels and a few panels. It builds their sums in a private stage, a chunk of the run at
// a time so that both operands stay in the second-level cache, and then writes whole rows.
#include "cpu/block.cl"

#define FETCH_PIXELS 8  // how far ahead a depthwise convolution asks for its source
#define FEW_ROWS 24
#define STREAM_STEPS 64

// Aims at one tap of a tile's pixels. Returns false if they all lie in the padding.
INLINE bool aim_at_tap(const Block* block, int tile, int r, int s, global const storage* source,
                       global const storage* zeros, global const storage** rows) {
  const Corner* corners = block->corners + tile * TILE_ROWS;
  const int offset = tap_offset(&block->y, &block->x, block->pitch, r, s);
  UNROLL for (int i = 0; i < TILE_ROWS; ++i) rows[i] = source + (corners[i].offset + offset);
  if (!block->padded[tile]) return true;
  int any_inside = 0;
  UNROLL for (int i = 0; i < TILE_ROWS; ++i) {
    const int inside = tap_is_inside(&block->y, &block->x, corners[i], r, s);
    rows[i] = inside ? rows[i] : zeros;
    any_inside |= inside;
  }
  return any_inside;
}

// A window of one column that meets no padding, as in a 1x1 convolution or a padded stem. Such products are shallow,
// and setting up the general loops would take a fifth of their time.
INLINE void multiply_column(const Block* block, int tile_index, int vectors, global const storage* source,
                            global const vec* panel, int chunk, size_t pace, Tile* tile) {
  const int next_row = tap_offset(&block->y, &block->x, block->pitch, 1, 0);
  global const storage* rows[TILE_ROWS];
  UNROLL for (int i = 0; i < TILE_ROWS; ++i) rows[i] = source + block->corners[tile_index * TILE_ROWS + i].offset;
  _Pragma("nounroll") for (int r = block->y.taps; r > 0; --r, panel += block->run * VECTORS) {
    multiply_run(tile, vectors, rows, panel, chunk, tile_index, pace);
    UNROLL for (int i = 0; i < TILE_ROWS; ++i) rows[i] += next_row;
  }
}

// Multiplies a chunk of the run, at every tap. `source` and `panel` point at the chunk's first channel.
INLINE void multiply_tile(const Block* block, int tile_index, int vectors, global const storage* source,
                          global const storage* zeros, global const vec* panel, int chunk, size_t pace, Tile* result) {
  // The tile is local, and is cleared and copied whole. Otherwise clang 15 carries three copies of it through these
  // loops, and under AVX-512 they spill at every step.
  Tile tile = {0};
  const bool is_column = block->x.filter_taps == 1 && block->x.taps == 1 && block->y.taps == block->y.filter_taps;
  if (is_column && !block->padded[tile_index]) {
    multiply_column(block, tile_index, vectors, source, panel, chunk, pace, &tile);
  } else {
    for (int r = 0; r < block->y.taps; ++r) {
      for (int s = 0; s < block->x.taps; ++s) {
        global const storage* rows[TILE_ROWS];
        if (!aim_at_tap(block, tile_index, r, s, source, zeros, rows)) continue;
        multiply_run(&tile, vectors, rows, panel + filter_tap(block, r, s) * block->run * VECTORS, chunk, tile_index,
                     pace);
      }
    }
  }
  *result = tile;
}

INLINE void fetch_rows(global const storage* tensor, const int* pixels, long channels, int vectors) {
  UNROLL for (int i = 0; i < TILE_ROWS; ++i) UNROLL for (int c = 0; c < PANEL; c += LINE) {
    if (c < vectors * WIDTH) FETCH(tensor + pixels[i] * channels + c);
  }
}

// As fetch_output, with no loops left, since a shallow product has few steps to spread their cost over.
INLINE void fetch_tile(const Output* output, const int* pixels, int first_channel, int vectors) {
  fetch_rows(output->values + first_channel, pixels, output->channels, vectors);
  if (output->tail.addend) fetch_rows(output->tail.addend + first_channel, pixels, output->channels, vectors);
  if (output->tail.saved) fetch_rows(output->tail.saved + first_channel, pixels, output->channels, vectors);
}

// One panel's tiles, for one chunk. The sums are added to `from`, and go to the stage, or straight to the output if
// it is given.
INLINE void multiply_panel(const Block* block, int panel, int vectors, global const storage* source,
                           global const storage* zeros, global const vec* b, int chunk, const vec* from, int from_step,
                           const Output* fetched, const Output* output) {
  const Stage stage = block->stage;
  const size_t pace = fetching_pace(stage.rows);
  const int first_channel = stage.first_channel + panel * PANEL, width = stage.width - panel * PANEL;
  for (int row = 0; row < stage.rows; row += TILE_ROWS, from += TILE_ROWS * from_step) {
    if (fetched) fetch_tile(fetched, stage.pixels + row, first_channel, vectors);
    Tile tile;
    multiply_tile(block, row / TILE_ROWS, vectors, source, zeros, b, chunk, pace, &tile);
    EACH_SUM(TILE_ROWS) if (j < vectors) tile.sums[i][j] += from[i * from_step + j];
    if (output && width >= vectors * WIDTH) {
      // The repeats that fill up the last tile store their pixel once more.
      const Clamp clamp = clamp_of(&output->tail);
      global storage* values = output->values;
      size_t at[TILE_ROWS];
      UNROLL for (int i = 0; i < TILE_ROWS; ++i) at[i] =
          (size_t)stage.pixels[row + i] * output->channels + first_channel;
      EACH_SUM(TILE_ROWS)
      if (j < vectors)
        store_storage(values + at[i] + j * WIDTH, apply_clamp(clamp, tile.sums[i][j], at[i] + j * WIDTH, WIDTH), WIDTH);
    } else {
      vec* to = stage.sums + row * stage.vectors + panel * VECTORS;
      EACH_SUM(TILE_ROWS) if (j < vectors) to[i * stage.vectors + j] = tile.sums[i][j];
    }
  }
}

// Returns how many of the columns it has stored itself. The rest wait in the stage.
APART int multiply_block(const Block* block, const Output* output, global const storage* source,
                         global const storage* zeros, global const vec* panels, int chunk, const vec* bias) {
  const Stage stage = block->stage;
  const size_t panel_size = block->y.filter_taps * block->x.filter_taps * block->run * VECTORS;
  const bool stores = output->pool_side == 1 && only_clamps(&output->tail);
  for (int first = 0; first < block->run; first += chunk) {
    const bool is_last = first + chunk >= block->run;
    const Output *fetched = is_last && output->pool_side == 1 ? output : 0, *stored = is_last && stores ? output : 0;
    for (int panel = 0; panel * PANEL < stage.width; ++panel) {
      const vec* from = (first == 0 ? bias : stage.sums) + panel * VECTORS;
      global const vec* b = panels + panel * panel_size + first * VECTORS;
      const int depth = min(chunk, block->run - first), step = first == 0 ? 0 : stage.vectors;
      if (is_half_empty(stage.width - panel * PANEL))
        multiply_panel(block, panel, HALF_VECTORS, source + first, zeros, b, depth, from, step, fetched, stored);
      else
        multiply_panel(block, panel, VECTORS, source + first, zeros, b, depth, from, step, fetched, stored);
    }
  }
  return !stores ? 0 : stage.width % (PANEL / 2) == 0 ? stage.width : stage.width / PANEL * PANEL;
}

// Adds `steps` steps of one tap to each of the tiles, which meanwhile fetch every line of the steps at `next`.
INLINE void stream_steps(const Block* block, int r, int s, global const storage* source, global const storage* zeros,
                         global const vec* weights, int steps, global const vec* next, Tile* tiles) {
  const size_t pace = fetching_pace(block->stage.rows);
  for (int t = 0; t * TILE_ROWS < block->stage.rows; ++t) {
    global const storage* rows[TILE_ROWS];
    if (!aim_at_tap(block, t, r, s, source, zeros, rows)) continue;
    global const vec* b = weights;
    size_t ahead = (size_t)next + t * steps * pace;
    Tile tile;
    EACH_SUM(TILE_ROWS) tile.sums[i][j] = tiles[t].sums[i][j];
    for (long k = 0; k < steps; ++k, b += VECTORS, ahead += pace) {
      UNROLL for (int line = 0; line < PANEL / LINE; ++line) FETCH(ahead + line * LINE * sizeof(float));
      TILE_STEP(tile, TILE_ROWS, VECTORS, rows, k, b);
    }
    EACH_SUM(TILE_ROWS) tiles[t].sums[i][j] = tile.sums[i][j];
  }
}

// With few pixels, memory sets the pace, so each weight passes through all the tiles as it arrives. The sums are taken
// in multiply_block's order, and have the same bits.
APART void multiply_few_rows(const Block* block, global const storage* source, global const storage* zeros,
                             global const vec* panels, int chunk, const vec* bias) {
  const Stage stage = block->stage;
  const int run = block->run, across = block->x.taps, taps = block->y.taps * across;
  const int count = ceil_div(stage.rows, TILE_ROWS);
  for (int panel = 0; panel * PANEL < stage.width; ++panel) {
    global const vec* weights = panels + (size_t)panel * block->y.filter_taps * block->x.filter_taps * run * VECTORS;
    for (int begin = 0; begin < run; begin += chunk) {
      const int end = min(run, begin + chunk);
      Tile tiles[FEW_ROWS / TILE_ROWS];
      for (int t = 0; t < count; ++t) EACH_SUM(TILE_ROWS) tiles[t].sums[i][j] = 0;
      for (int tap = 0; tap < taps; ++tap) {
        const int r = tap / across, s = tap % across, start = filter_tap(block, r, s) * run;
        const int next_run = tap + 1 < taps ? start + run + begin : end < run ? end : start + run;
        for (int first = begin; first < end; first += STREAM_STEPS) {
          const int next = first + STREAM_STEPS < end ? start + first + STREAM_STEPS : next_run;
          stream_steps(block, r, s, source + first, zeros, weights + (start + first) * VECTORS,
                       min(STREAM_STEPS, end - first), weights + next * VECTORS, tiles);
        }
      }
      for (int t = 0; t < count; ++t) {
        vec* sums = stage.sums + t * TILE_ROWS * stage.vectors + panel * VECTORS;
        EACH_SUM(TILE_ROWS)
        sums[i * stage.vectors + j] =
            tiles[t].sums[i][j] + (begin == 0 ? bias[panel * VECTORS + j] : sums[i * stage.vectors + j]);
      }
    }
  }
}

// Each column reads its own channel, so there is nothing to reuse from a register, and memory sets the pace.
APART void multiply_depthwise(const Block* block, const Output* output, global const storage* source,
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
        global const storage* a =
            source + (corner.offset + tap_offset(&y, &x, pitch, r, columns.begin) + panel * PANEL);
        global const vec* b = panels + panel * panel_size + filter_tap(block, r, columns.begin) * VECTORS;
        FETCH(a + FETCH_PIXELS * pitch);
        for (int s = columns.begin; s < columns.end; ++s, a += next_pixel, b += next_tap)
          DEPTHWISE_STEP(sums, a, b, left);
      }
      UNROLL for (int j = 0; j < VECTORS; ++j) stage.sums[row * stage.vectors + panel * VECTORS + j] = sums[j];
    }
  }
}

// The columns after the first `stored`.
INLINE void store_rest(const Block* block, const Output* output, int stored) {
  Stage rest = block->stage;
  rest.sums += stored / WIDTH, rest.first_channel += stored, rest.width -= stored;
  if (rest.width > 0) store_stage(output, &rest);
}

// `bias` and `moments` may be null.
CPU_KERNEL void convolve(global const StepState* state, global const storage* source, global const vec* panels,
                         global const storage* zeros, global const float* bias, global float* moments,
                         OUTPUT_PARAMETERS, BLOCK_PARAMETERS, int chunk) {
  Block block;
  vec start[MOST_COLUMNS / WIDTH], sums[MOST_ROWS * MOST_COLUMNS / WIDTH];
  if (!FIND_BLOCK(&block, sums)) return;
  const Output output = OUTPUT(channels);
  load_bias(bias, &block.stage, start);

  panels += (size_t)(block.group * ceil_div(columns, PANEL) + block.first_panel) * y_taps * x_taps * run * VECTORS;
  int stored = 0;
  if (depthwise)
    multiply_depthwise(&block, &output, source + block.stage.first_channel, panels, start);
  else if (get_num_groups(1) == 1 && block.stage.rows <= FEW_ROWS)
    multiply_few_rows(&block, source + block.group * run, zeros, panels, chunk, start);
  else
    stored = multiply_block(&block, &output, source + block.group * run, zeros, panels, chunk, start);
  store_rest(&block, &output, stored);
  take_moments(&block, &output, moments);
}
