// The weight gradient for an input with few channels; see narrow.cl. Rows are all of a filter's weights, columns are
// filters, and a step's depth is a patch of 4 x 16 outputs. Each stage of dy has a slab of its own.
// Work-group (tile, split) takes every splits-th step and writes its own copy of the result, as in weight_gradient.cl.
#include "common/step_state.cl"
#include "matrix/tile.cl"
#define FILTERS COLUMNS
#include "matrix/output_gradient.cl"
#define SLAB_OUTPUT_ROWS 4
#include "matrix/narrow.cl"
#if PACKED_STEM
#include "matrix/stem.cl"
#endif

#define ALL_SLAB_BYTES (STAGES * SLAB_BYTES)

typedef struct {
  uint slab;
} Reader;

#include "matrix/slab.cl"

INLINE uint first_filter(void) { return (uint)get_group_id(0) * COLUMNS; }

INLINE uint source_place(const Reader* reader, int block, int slice, int i) {
  return reader->slab + window_place(slice, named_line(i)) + depth_place(warp_row(block) / 8 + named_chunk(i));
}

INLINE void load_step(Shared memory, uint stage, __global const ushort* x, __global const ushort* dy, uint step,
                      uint live) {
  const Patch patch = patch_at(step, OUT_H, OUT_W, SLAB_OUTPUT_ROWS);
  if (patch.sample >= live) return;
  load_patch(memory + SLAB_START + stage * SLAB_BYTES, x, patch);
  UNROLLED for (int pass = 0; pass < PASSES(DEPTH); ++pass) {
    const uint out_y = patch.top + own_line(pass) / 16, out_x = patch.left + own_line(pass) % 16;
    const bool inside = (OUT_H % SLAB_OUTPUT_ROWS == 0 || out_y < OUT_H) & (OUT_W % 16 == 0 || out_x < OUT_W);
    load_gradient_line(memory + stage * STAGE_BYTES, dy, pass, (patch.sample * OUT_H + out_y) * OUT_W + out_x, inside,
                       first_filter());
  }
}

INLINE void store_sums(const Sums* sums, __global float* dweight) {
  UNROLLED for (int block = 0; block < BLOCKS; ++block) {
    UNROLLED for (int i = 0; i < COLUMNS / 2; ++i) {
      const uint row = sum_row(block, i / 2 % 2), filter = first_filter() + sum_column(i / 4) + i % 2;
#if PACKED_STEM
      const int index = stem_weight_index(filter * FILTER_SIZE + row);
#else
      const int index = filter * FILTER_SIZE + row;
#endif
      if (row < FILTER_SIZE && filter < OUT_C && index >= 0) dweight[index] = sums->values[block][i];
    }
  }
}

TILE_KERNEL narrow_weight_gradient(__global const ushort* restrict x, __global const ushort* restrict dy,
                                   __global float* dweight, __global float* dbias, uint bias_offset, uint split_stride,
                                   __global const StepState* restrict state) {
  DECLARE_LOCAL(memory, SLAB_END);
  const uint split = get_group_id(1), splits = get_num_groups(1), live = state->live;
  const uint steps = live * ((OUT_H + SLAB_OUTPUT_ROWS - 1) / SLAB_OUTPUT_ROWS) * ((OUT_W + 15) / 16);
  // A split with no live pixel takes a step of zeros. If the loop could be skipped, its products would not overlap.
  for (uint i = item(); split >= steps && i < SLAB_END / 16; i += ITEMS) ((__local uint4*)memory)[i] = 0;
  _Pragma("unroll 1") for (int stage = 0; stage < AHEAD; ++stage) {
    load_step(memory, stage, x, dy, split + stage * splits, live);
    COMMIT_COPIES();
  }
  Sums sums;
  clear(&sums);
  float8 bias_sums[FILTER_PANELS];
  UNROLLED for (int panel = 0; panel < FILTER_PANELS; ++panel) bias_sums[panel] = 0;
  uint stage = 0, step = split;
  _Pragma("unroll 1") do {
    const Reader reader = {stage * SLAB_BYTES};
    multiply_step(&sums, memory, &reader, stage, SLICES);
    load_step(memory, next_stage(stage, AHEAD), x, dy, step + AHEAD * splits, live);
    COMMIT_COPIES();
    if (BIAS) add_own_chunks(bias_sums, memory + stage * STAGE_BYTES);
    stage = next_stage(stage, 1);
  } while ((step += splits) < steps);
  finish_products(&sums);

  store_sums(&sums, dweight + split * split_stride);
  if (BIAS) store_bias_sums(bias_sums, memory, dbias + split * split_stride + bias_offset, first_filter(), true);
}
