// The weight gradient on tensor cores: rows are filters, columns are (tap, channel of the band), and the depth is
// output pixels.
// Work-group (tile, split) takes every splits-th step and writes its own copy of the result, `split_stride` floats
// after the last. sum_splits adds the copies in a fixed order, so the bits repeat.
#include "common/step_state.cl"
#include "matrix/tile.cl"
#define FILTERS ROWS
#include "matrix/output_gradient.cl"
#if PACKED_STEM
#include "matrix/stem.cl"
#endif

#define FILTER_SIZE (WINDOW_H * WINDOW_W * BAND)
#define COLUMN_TILES ((FILTER_SIZE + COLUMNS - 1) / COLUMNS)
#define BIAS_SHARERS COLUMN_TILES
#include "matrix/bias_gradient.cl"

INLINE uint first_filter(void) { return (uint)get_group_id(0) / COLUMN_TILES * ROWS; }

INLINE Source image_source(uint pixel, bool live, uint column) {
  const bool wanted =
      live && (FILTER_SIZE % COLUMNS == 0 || column < FILTER_SIZE) && in_source(first_filter(), column % BAND);
  if (POINTWISE) return (Source){part_offset(pixel, column), wanted};
  const int y = pixel / OUT_W % OUT_H * STRIDE_H, x = pixel % OUT_W * STRIDE_W;
  const int down = column / BAND / WINDOW_W * DILATION_H - PAD_TOP;
  const int right = column / BAND % WINDOW_W * DILATION_W - PAD_LEFT;
  // The sum is split so that its second half, which follows from the column alone, is found once.
  const int corner = ((pixel / (OUT_H * OUT_W) * IN_H + y) * IN_W + x) * part_pitch(column % BAND);
  const int from_corner = part_offset(down * IN_W + right, column % BAND);
  return (Source){corner + from_corner, wanted && (uint)(y + down) < IN_H && (uint)(x + right) < IN_W};
}

INLINE void load_step(Shared stage, Image x, __global const ushort* dy, uint step, uint live_pixels, uint first_row,
                      uint first_column) {
  if (step * DEPTH >= live_pixels) return;
  load_gradient(stage, dy, step, live_pixels, first_row);
  UNROLLED for (int pass = 0; pass < PASSES(DEPTH); ++pass) {
    if (!has_line(pass, DEPTH)) continue;
    const uint pixel = step * DEPTH + own_line(pass);
    UNROLLED for (int panel = 0; panel < B_PANELS; ++panel) {
      const uint column = panel * 64 + own_chunk() * 8;
      if (column >= COLUMNS) continue;
      __global const ushort* part = source_part(x, (first_column + column) % BAND);
      LOAD_CHUNK(own_place(stage + A_BYTES + panel * PANEL_BYTES, pass), part, IN_C, THROUGH_L1,
                 image_source(pixel, pixel < live_pixels, first_column + column + lane))
    }
  }
}

INLINE void store_pair(__global float* dweight, uint filter, uint column, float2 pair) {
#if PACKED_STEM || BANDED
  UNROLLED for (int i = 0; i < 2; ++i) {
#if PACKED_STEM
    const int index = stem_weight_index(filter * FILTER_SIZE + column + i);
#else
    const int index = band_weight_index(first_filter(), filter, column / BAND, column % BAND + i);
#endif
    if (index >= 0) dweight[index] = i ? pair.y : pair.x;
  }
#else
  __global float* to = dweight + filter * FILTER_SIZE + column;
  if (FILTER_SIZE % 2 == 0) {
    *(__global float2*)to = pair;
  } else {
    to[0] = pair.x;
    if (column + 1 < FILTER_SIZE) to[1] = pair.y;
  }
#endif
}

TILE_KERNEL weight_gradient(WEIGHT_GRADIENT_PARAMETERS) {
  DECLARE_LOCAL(stages, STAGES * STAGE_BYTES);
  const uint split = get_group_id(1), splits = get_num_groups(1), live_pixels = state->live * OUT_H * OUT_W;
  const uint first_row = first_filter();
  const uint first_column = (uint)get_group_id(0) % COLUMN_TILES * COLUMNS;
  const Image image = {x + band_start(first_row), second_part};

  _Pragma("unroll 1") for (int stage = 0; stage < AHEAD; ++stage) {
    load_step(stages + stage * STAGE_BYTES, image, dy, split + stage * splits, live_pixels, first_row, first_column);
    COMMIT_COPIES();
  }
  Sums sums;
  clear(&sums);
  float8 bias_sums = 0;
  uint stage = 0;
  _Pragma("unroll 1") for (uint step = split; step * DEPTH < live_pixels; step += splits) {
    RUN_STEP(&sums, stages, stage,
             load_step(free_stage, image, dy, step + AHEAD * splits, live_pixels, first_row, first_column))
    if (BIAS) bias_sums += bias_terms(stages + stage * STAGE_BYTES, first_column / COLUMNS);
    stage = next_stage(stage, 1);
  }
  finish_products(&sums);

  UNROLLED for (int block = 0; block < BLOCKS; ++block) {
    UNROLLED for (int i = 0; i < COLUMNS / 2; i += 2) {
      const uint filter = first_row + pair_row(block, i), column = first_column + pair_column(i);
      if (filter >= OUT_C || column >= FILTER_SIZE) continue;
      store_pair(dweight + split * split_stride, filter, column,
                 (float2)(sums.values[block][i], sums.values[block][i + 1]));
    }
  }
  if (!BIAS) return;
  store_bias_sums(bias_sums, stages, dbias + split * split_stride + bias_offset, first_row, first_column / COLUMNS);
}
