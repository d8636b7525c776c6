// The forward pass and the data gradient from slabs, for a stride of 1 and a result of the source's size.
// A slab holds 64 channels of a tile's pixels and of those that their windows reach. There are two: the next one fills
// during this one's taps. Under HELD_WEIGHTS there is a stage for every step, so the weights are loaded only once and
// a slab's taps need no barrier between them.
#include "common/step_state.cl"
#include "matrix/tile.cl"
#include "matrix/gather_operands.cl"
#include "matrix/epilogue.cl"

#define TAPS (WINDOW_H * WINDOW_W)
#define CHANNEL_BLOCKS ((BAND + DEPTH - 1) / DEPTH)
#define LAST_SLICES ((BAND - 1) % DEPTH < 32 ? 2 : (BAND - 1) % DEPTH / 16 + 1)
#define TAP_DISTANCE(r, s) ((r) * DILATION_H * SOURCE_W + (s) * DILATION_W)
#define REACH TAP_DISTANCE(WINDOW_H - 1, WINDOW_W - 1)
#define PAD_PIXELS (PAD_TOP * SOURCE_W + PAD_LEFT)
#define SLAB_LINES ((ROWS + REACH + 7) / 8 * 8)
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

INLINE uint source_place(const Reader* reader, int block, int slice, int i) {
  const uint distance = TAP_DISTANCE(reader->r, reader->s);
  const uint line = reader->first_line + warp_row(0) + named_line(i) + (BACKWARD ? REACH - distance : distance);
  const uint place = chunk_offset(line, named_chunk());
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

typedef struct {
  __global const ushort* restrict source;
  __global const ushort* restrict weight;
  uint first_column, stage;
} Loader;

typedef struct {
  uint tile, channel_block;
} Slab;

INLINE void load_slab(Shared to, __global const ushort* source, Slab slab, int first_pass, int passes) {
  if (slab.tile >= ROW_TILES) return;
  const int first_pixel = unhoisted(slab.tile) * ROWS + (BACKWARD ? PAD_PIXELS - REACH : -PAD_PIXELS);
  UNROLLED for (int i = 0; i < passes; ++i) {
    const int pass = first_pass + i;
    if (pass >= PASSES(SLAB_LINES) || !has_line(pass, SLAB_LINES)) continue;
    load_line(own_place(to, pass), source, first_pixel + own_line(pass), GRID_ROWS, tile_column(),
              slab.channel_block * DEPTH);
  }
}

// Every tile has the same weights, so their loads go round without end.
INLINE void multiply_slab(Sums* sums, Shared memory, Reader* reader, Loader* loader, uint channel_block, Slab next,
                          int slices) {
  const uint next_line = SLAB_LINES - unhoisted(reader->first_line);
  UNROLLED for (int block = 0; block < BLOCKS; ++block) reader->inside[block][0] = unhoisted(reader->inside[block][0]);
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

  clear_zero_line(memory);
  load_slab(memory + SLAB_START, source, (Slab){slot, 0}, 0, PASSES(SLAB_LINES));
  _Pragma("unroll 1") for (int stage = 0; stage < (HELD_WEIGHTS ? STAGES : AHEAD); ++stage) {
    load_weights(memory + stage * STAGE_BYTES, weight, phase_at(0), (Step){stage % TAPS, stage / TAPS}, first_column);
    COMMIT_COPIES();
  }

  Reader reader = {0};
  Loader loader = {source, weight, first_column, 0};
  for (uint tile = slot; tile < ROW_TILES; tile += slots) {
    Sums sums;
    clear(&sums);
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
  if (STATISTICS) store_statistics(&epilogue, memory, partial + slot * 2 * RESULT_C);
}
