// The weight gradient from a slab, for a stride of 1 and an output of the input's size.
// Columns are filters and the depth is pixels. Each block of rows is one tap of 64 channels of the band: a warpgroup has a
// column of the window, and one of its rows or all of them. The slab is a ring, which gains pixels at each step.
// Work-group (tile, split) takes a run of consecutive steps and writes its own copy of the result, as in
// weight_gradient.cl.
#include "common/step_state.cl"
#include "matrix/tile.cl"
#define FILTERS COLUMNS
#include "matrix/output_gradient.cl"

#define ROW_GROUPS (WINDOW_H / BLOCKS)
#define COLUMN_TILES ((OUT_C + COLUMNS - 1) / COLUMNS)
#define ALL_SLAB_BYTES (RING_LINES * LINE_BYTES)
// How many steps the image's loads run ahead of dy's, for the tile's last tap.
#define LEAD (((BLOCKS - 1) * DILATION_H * IN_W + (WINDOW_W - 1) * DILATION_W + DEPTH - 1) / DEPTH)

#if WARPGROUPS != WINDOW_W || WINDOW_H % BLOCKS != 0
#error "the tile's blocks must be whole rows of the window"
#elif RING_LINES < (LEAD + AHEAD + 1) * DEPTH || (RING_LINES & (RING_LINES - 1)) != 0
#error "the ring must hold the steps in use and those loading, and be a power of two"
#endif

typedef struct {
  uint first_pixel;
} Reader;

#include "matrix/slab.cl"
#define BIAS_SHARERS (ROW_GROUPS * ((BAND + 63) / 64))
#include "matrix/bias_gradient.cl"

INLINE uint first_filter(void) { return (uint)get_group_id(0) % COLUMN_TILES * COLUMNS; }
INLINE uint first_r(void) { return (uint)get_group_id(0) / COLUMN_TILES % ROW_GROUPS; }
INLINE uint first_channel(void) { return (uint)get_group_id(0) / COLUMN_TILES / ROW_GROUPS * 64; }
INLINE uint own_s(void) { return item() / 128; }

// An output pixel's number, modulo RING_LINES, is the line that the tile's first tap meets there.
INLINE uint source_place(const Reader* reader, int block, int slice, int i) {
  const uint down = block * DILATION_H, right = own_s() * DILATION_W;
  const uint first_place = chunk_offset(named_line(i) + down * IN_W + right, item() / 32 % 4 * 2 + named_chunk(i));
  const uint slice_pixel = reader->first_pixel + slice * 16, within = (slice_pixel + named_line(i)) % (IN_H * IN_W);
  // && would branch.
  const bool inside = (within + (first_r() * DILATION_H + down - PAD_TOP) * IN_W < IN_H * IN_W) &
                      (within % IN_W + right - PAD_LEFT < IN_W);
  const uint place = (first_place + slice_pixel * LINE_BYTES) % ALL_SLAB_BYTES;
  return inside ? place : zeros_for(first_place);
}

INLINE void load_image(Shared memory, Image x, uint step, uint live_pixels) {
  const Shared to = memory + SLAB_START + step * PANEL_BYTES % ALL_SLAB_BYTES;
  const int first_pixel = step * DEPTH + (first_r() * DILATION_H - PAD_TOP) * IN_W - PAD_LEFT;
  UNROLLED for (int pass = 0; pass < PASSES(DEPTH); ++pass) {
    if (!has_line(pass, DEPTH)) continue;
    load_line(own_place(to, pass), x, first_pixel + own_line(pass), live_pixels, first_filter(), first_channel());
  }
}

INLINE void store_sums(const Sums* sums, __global float* dweight) {
  UNROLLED for (int block = 0; block < BLOCKS; ++block) {
    const uint tap = (first_r() + block) * WINDOW_W + own_s();
    UNROLLED for (int i = 0; i < COLUMNS / 2; ++i) {
      const uint channel = first_channel() + sum_row(block, i / 2 % 2) % 64;
      const uint filter = first_filter() + sum_column(i / 4) + i % 2;
      const int index = band_weight_index(first_filter(), filter, tap, channel);
      if ((OUT_C % COLUMNS == 0 || filter < OUT_C) && index >= 0) dweight[index] = sums->values[block][i];
    }
  }
}

TILE_KERNEL slab_weight_gradient(WEIGHT_GRADIENT_PARAMETERS) {
  DECLARE_LOCAL(memory, SLAB_END);
  const uint split = get_group_id(1), splits = get_num_groups(1), live_pixels = state->live * OUT_H * OUT_W;
  const uint steps = (live_pixels + DEPTH - 1) / DEPTH, steps_each = (steps + splits - 1) / splits;
  // A split with no live pixel takes a step of zeros. If the loop could be skipped, its products would not overlap.
  const uint first_step = split * steps_each, end_step = max(min(first_step + steps_each, steps), first_step + 1);
  const uint bias_share = (uint)get_group_id(0) / COLUMN_TILES;
  const Image image = {x, second_part};
#define LOAD_STEP(stage, step)                                   \
  if (step < end_step) {                                         \
    load_image(memory, image, step + LEAD, live_pixels);         \
    load_gradient(stage, dy, step, live_pixels, first_filter()); \
  }                                                              \
  COMMIT_COPIES()

  clear_zero_line(memory);
  _Pragma("unroll 1") for (int i = 0; i < LEAD; ++i) load_image(memory, image, first_step + i, live_pixels);
  _Pragma("unroll 1") for (int stage = 0; stage < AHEAD; ++stage) {
    LOAD_STEP(memory + stage * STAGE_BYTES, first_step + stage);
  }
  Sums sums;
  clear(&sums);
  float8 bias_sums = 0;
  uint stage = 0, step = first_step;
  _Pragma("unroll 1") do {
    const Reader reader = {step * DEPTH};
    const Shared free_stage = multiply_step(&sums, memory, &reader, stage, SLICES);
    LOAD_STEP(free_stage, step + AHEAD);
    if (BIAS) bias_sums += bias_terms(memory + stage * STAGE_BYTES, bias_share);
    stage = next_stage(stage, 1);
  } while (++step < end_step);
  finish_products(&sums);
  AWAIT_COPIES(0);

  store_sums(&sums, dweight + split * split_stride);
  if (BIAS) store_bias_sums(bias_sums, memory, dbias + split * split_stride + bias_offset, first_filter(), bias_share);
}
