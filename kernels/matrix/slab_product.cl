// The forward pass and the data gradient from slabs, for a stride of 1 and a result of the source's size.
// A slab holds 64 channels of a tile's pixels and of those that their windows reach. There are two: the next one fills
// during this one's taps. Under HELD_WEIGHTS there is a stage for every step, so the weights are loaded only once and
// a slab's taps need no barrier between them.
// Under PATCHES a slab is the tile's patch with a margin, padding included, so its size does not grow with the image.
#include "common/step_state.cl"
#include "matrix/tile.cl"
#include "matrix/gather_operands.cl"
#include "matrix/epilogue.cl"
#include "matrix/tile_statistics.cl"

#define TAPS (WINDOW_H * WINDOW_W)
#define CHANNEL_BLOCKS ((BAND + DEPTH - 1) / DEPTH)
#define LAST_SLICES ((BAND - 1) % DEPTH < 32 ? 2 : (BAND - 1) % DEPTH / 16 + 1)
#define SLAB_W (PATCHES ? 16 + (WINDOW_W - 1) * DILATION_W : SOURCE_W)
#define TAP_DISTANCE(r, s) ((r) * DILATION_H * SLAB_W + (s) * DILATION_W)
#define REACH TAP_DISTANCE(WINDOW_H - 1, WINDOW_W - 1)
#define PAD_PIXELS (PAD_TOP * SOURCE_W + PAD_LEFT)
#define USED_LINES ((PATCHES ? (PATCH_H - 1) * SLAB_W + 16 : ROWS) + REACH)
#define SLAB_LINES ((USED_LINES + 7) / 8 * 8)
#define ALL_SLAB_BYTES (2 * SLAB_LINES * LINE_BYTES)
// What a slab's last AHEAD - 1 steps load would not have arrived when the next slab starts.
#define PASSES_IN_A_STEP ((PASSES(SLAB_LINES) + TAPS - AHEAD) / (TAPS - AHEAD + 1))

#if !HELD_WEIGHTS && AHEAD > TAPS
#error "loads may run only one slab ahead"
#endif

// Unrolled taps are 8% faster, but take long to compile.
#if TAPS <= 9
#define EACH_TAP UNROLLED
#else
#define EACH_TAP _Pragma("unroll 1")
#endif

typedef struct {
  uint first_line, r, s;  // the slab, and the tap
  uint inside[BLOCKS][NAMED_LINES];
} Reader;

#include "matrix/slab.cl"

INLINE uint tap_line(const Reader* reader) {
  const uint distance = TAP_DISTANCE(reader->r, reader->s);
  return reader->first_line + (BACKWARD ? REACH - distance : distance);
}

#if PATCHES

INLINE uint source_place(const Reader* reader, int block, int slice, int i) {
  const uint line = tap_line(reader) + warp_row(0) / 16 * SLAB_W + named_line(i), down = block * 4 * SLAB_W;
  return (chunk_offset(line + down % 8, named_chunk(i)) + down / 8 * 8 * LINE_BYTES) ^ slice * 32;
}

INLINE void locate_rows(Reader* reader, uint tile) {}

// The source pixel in a line of a tile's slab, or -1.
INLINE int slab_pixel(uint tile, uint line) {
  const Patch patch = patch_of_tile(tile);
  const uint y = patch.top + line / SLAB_W - (BACKWARD ? (WINDOW_H - 1) * DILATION_H - PAD_TOP : PAD_TOP);
  const uint x = patch.left + line % SLAB_W - (BACKWARD ? (WINDOW_W - 1) * DILATION_W - PAD_LEFT : PAD_LEFT);
  return (y < SOURCE_H) & (x < SOURCE_W) ? (patch.sample * SOURCE_H + y) * SOURCE_W + x : -1;
}

#else

INLINE uint source_place(const Reader* reader, int block, int slice, int i) {
  const uint place = chunk_offset(tap_line(reader) + warp_row(0) + named_line(i), named_chunk(i));
  const bool inside = has_tap(reader->inside[block][i], reader->r, reader->s);
  return (inside ? place + block * PANEL_BYTES : zeros_for(place)) ^ slice * 32;
}

INLINE void locate_rows(Reader* reader, uint tile) {
  const Phase phase = phase_at(0);
  UNROLLED for (int block = 0; block < BLOCKS; ++block) {
    UNROLLED for (int i = 0; i < NAMED_LINES; ++i) {
      const uint row = tile * ROWS + warp_row(block) + named_line(i);
      reader->inside[block][i] = taps_inside(grid_y(row) + phase.origin_y, grid_x(row) + phase.origin_x);
    }
  }
}

INLINE int slab_pixel(uint tile, uint line) { return tile * ROWS + (BACKWARD ? PAD_PIXELS - REACH : -PAD_PIXELS) + line; }

#endif

typedef struct {
  Image source;
  __global const ushort* restrict weight;
  uint first_column, stage;
} Loader;

typedef struct {
  uint tile, channel_block;
} Slab;

INLINE void load_slab(Shared to, Image source, Slab slab, int first_pass, int passes) {
  if (slab.tile >= ROW_TILES) return;
  const uint tile = unhoisted(slab.tile), first_line = PATCHES ? unhoisted(own_line(0)) : own_line(0);
  UNROLLED for (int i = 0; i < passes; ++i) {
    const int pass = first_pass + i;
    if (pass >= PASSES(SLAB_LINES) || !has_line(pass, SLAB_LINES)) continue;
    load_line(own_place(to, pass), source, slab_pixel(tile, first_line + pass * LINES_PER_PASS),
              SAMPLES * SOURCE_H * SOURCE_W, tile_column(), slab.channel_block * DEPTH);
  }
}

// Every tile has the same weights, so their loads go round without end.
INLINE void multiply_slab(Sums* sums, Shared memory, Reader* reader, Loader* loader, uint channel_block, Slab next,
                          int slices) {
  const uint next_line = SLAB_LINES - unhoisted(reader->first_line);
  UNROLLED for (int block = 0; !PATCHES && block < BLOCKS; ++block) {
    reader->inside[block][0] = unhoisted(reader->inside[block][0]);
  }
#if HELD_WEIGHTS
  AWAIT_COPIES(0);
  publish_loads();
  barrier(CLK_LOCAL_MEM_FENCE);
  load_slab(memory + SLAB_START + next_line * LINE_BYTES, loader->source, next, 0, PASSES(SLAB_LINES));
  COMMIT_COPIES();
  EACH_TAP for (uint tap = 0; tap < TAPS; ++tap) {
    reader->r = tap / WINDOW_W, reader->s = tap % WINDOW_W;
    multiply_stage(sums, memory, reader, channel_block * TAPS + tap, slices);
  }
#else
  EACH_TAP for (uint tap = 0; tap < TAPS; ++tap) {
    reader->r = tap / WINDOW_W, reader->s = tap % WINDOW_W;
    const Shared free_stage = multiply_step(sums, memory, reader, loader->stage, slices);
    const Step ahead = tap + AHEAD < TAPS ? (Step){tap + AHEAD, channel_block}
                                          : (Step){tap + AHEAD - TAPS, next.channel_block};
    load_weights(free_stage, loader->weight, phase_at(0), ahead, unhoisted(loader->first_column));
    load_slab(memory + SLAB_START + next_line * LINE_BYTES, loader->source, next, tap * PASSES_IN_A_STEP,
              PASSES_IN_A_STEP);
    COMMIT_COPIES();
    loader->stage = next_stage(loader->stage, 1);
  }
#endif
  reader->first_line = next_line;
}

TILE_KERNEL slab_product(PRODUCT_PARAMETERS) {
  DECLARE_LOCAL(memory, SLAB_END + STAGING_BYTES);
  const uint slot = (uint)get_group_id(0) / COLUMN_TILES, slots = (uint)get_num_groups(0) / COLUMN_TILES;
  const uint first_column = tile_column();
  Epilogue epilogue = EPILOGUE_OF_PARAMETERS(first_column);
  Loader loader = {{source, second_part}, weight, first_column, 0};

  clear_zero_line(memory);
  load_slab(memory + SLAB_START, loader.source, (Slab){slot, 0}, 0, PASSES(SLAB_LINES));
  _Pragma("unroll 1") for (int stage = 0; stage < (HELD_WEIGHTS ? STAGES : AHEAD); ++stage) {
    load_weights(memory + stage * STAGE_BYTES, weight, phase_at(0), (Step){stage % TAPS, stage / TAPS}, first_column);
    COMMIT_COPIES();
  }

  Reader reader = {0};
  for (uint tile = slot; tile < ROW_TILES; tile += slots) {
    Sums sums;
    start_tile(&epilogue, &sums, tile);
    locate_rows(&reader, tile);
    prefetch_operands(&epilogue, tile, 0);
    const Slab of_next_tile = {tile + slots, 0};
    _Pragma("unroll 1") for (int block = 0; block < CHANNEL_BLOCKS - (LAST_SLICES < SLICES); ++block) {
      const Slab next = block + 1 < CHANNEL_BLOCKS ? (Slab){tile, block + 1} : of_next_tile;
      multiply_slab(&sums, memory, &reader, &loader, block, next, SLICES);
    }
    if (LAST_SLICES < SLICES) {
      multiply_slab(&sums, memory, &reader, &loader, CHANNEL_BLOCKS - 1, of_next_tile, LAST_SLICES);
    }
    finish_products(&sums);
    finish_tile(&epilogue, &sums, memory + SLAB_END, tile, 0);
  }
  AWAIT_COPIES(0);
  if (STATISTICS) store_statistics(&epilogue, memory, slot, slots, STATISTICS_ARGUMENTS);
}
