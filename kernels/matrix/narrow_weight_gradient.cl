// The weight gradient for an input with few channels; see narrow.cl. Rows are all of a filter's weights, columns are
// filters, and a step's depth is a patch of 4 x 16 outputs. Each stage of dy has a slab of its own.
// Work-group (tile, split) takes every splits-th step and writes its own copy of the result, as in weight_gradient.cl.
// Under NORMALIZE, dy is that of a batch norm after the convolution. A stage's slab is then followed by the norm's
// input, and each item carries the chunks that it loaded through the norm.
#include "common/step_state.cl"
#include "matrix/tile.cl"
#define FILTERS COLUMNS
#include "matrix/output_gradient.cl"
#define BIAS_SHARERS 1
#include "matrix/bias_gradient.cl"
#define SLAB_OUTPUT_ROWS 4
#include "matrix/narrow.cl"
#if PACKED_STEM
#include "matrix/stem.cl"
#endif

#define SLAB_PITCH (SLAB_BYTES + (NORMALIZE ? PANEL_BYTES : 0))
#define ALL_SLAB_BYTES (STAGES * SLAB_PITCH)

typedef struct {
  uint slab;
} Reader;

#include "matrix/slab.cl"

INLINE uint first_filter(void) { return (uint)get_group_id(0) * COLUMNS; }

INLINE uint source_place(const Reader* reader, int block, int slice, int i) {
  return reader->slab + window_place(slice, named_line(i)) + depth_place(warp_row(block) / 8 + named_chunk(i));
}

INLINE Shared norm_input_of(Shared memory, uint stage) { return memory + SLAB_START + stage * SLAB_PITCH + SLAB_BYTES; }

INLINE bool is_output(Patch patch, int pass) {
  return (OUT_H % SLAB_OUTPUT_ROWS == 0 || patch.top + own_line(pass) / 16 < OUT_H) &
         (OUT_W % 16 == 0 || patch.left + own_line(pass) % 16 < OUT_W);
}

INLINE void load_step(Shared memory, uint stage, __global const ushort* x, __global const ushort* dy,
                      __global const ushort* norm_input, uint step, uint live) {
  const Patch patch = patch_at(step, OUT_H, OUT_W, SLAB_OUTPUT_ROWS);
  if (patch.sample >= live) return;
  load_patch(memory + SLAB_START + stage * SLAB_PITCH, x, patch);
  UNROLLED for (int pass = 0; pass < PASSES(DEPTH); ++pass) {
    const uint out_y = patch.top + own_line(pass) / 16, out_x = patch.left + own_line(pass) % 16;
    const uint pixel = (patch.sample * OUT_H + out_y) * OUT_W + out_x;
    load_gradient_line(memory + stage * STAGE_BYTES, dy, pass, pixel, is_output(patch, pass), first_filter());
    if (NORMALIZE) {
      load_gradient_line(norm_input_of(memory, stage), norm_input, pass, pixel, is_output(patch, pass), first_filter());
    }
  }
}

// For an item's channels, the gradient before the norm is dy * factor - offset - input * slope.
typedef struct {
  float8 factor, offset, slope;
} NormGradient;

INLINE NormGradient norm_gradient_of(__global const float* moments, __global const float* scale,
                                     __global const float* sums, float eps) {
  const uint chunks = OUT_C / 8, chunk = min(first_filter() / 8 + own_chunk(), chunks - 1);
  const float8 spread_inverse = rsqrt(vload8(chunks + chunk, moments) + eps);
  const float8 factor = vload8(chunk, scale) * spread_inverse;
  const float8 share = factor / max(vload8(2 * chunks + chunk, moments), 1.0f);
  const float8 slope = vload8(chunks + chunk, sums) * share * spread_inverse;
  return (NormGradient){factor, vload8(chunk, sums) * share - vload8(chunk, moments) * slope, slope};
}

INLINE void normalize_own_chunks(Shared memory, uint stage, const NormGradient* norm, uint step, uint live) {
  const Patch patch = patch_at(step, OUT_H, OUT_W, SLAB_OUTPUT_ROWS);
  UNROLLED for (int pass = 0; pass < PASSES(DEPTH); ++pass) {
    if (!has_line(pass, DEPTH) || !has_filters()) continue;
    __local uint4* dy = (__local uint4*)own_place(memory + stage * STAGE_BYTES, pass);
    const float8 input = widen_chunk(*(__local uint4*)own_place(norm_input_of(memory, stage), pass));
    const uint4 gradient = pack_chunk(widen_chunk(*dy) * norm->factor - norm->offset - input * norm->slope);
    *dy = gradient & (is_output(patch, pass) & (patch.sample < live) ? ~0u : 0u);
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

TILE_KERNEL narrow_weight_gradient(WEIGHT_GRADIENT_PARAMETERS, __global const ushort* restrict norm_input,
                                   __global const float* moments, __global const float* scale,
                                   __global const float* norm_sums, float eps) {
  DECLARE_LOCAL(memory, SLAB_END);
  const uint split = get_group_id(1), splits = get_num_groups(1), live = state->live;
  const uint steps = live * ((OUT_H + SLAB_OUTPUT_ROWS - 1) / SLAB_OUTPUT_ROWS) * ((OUT_W + 15) / 16);
  // A split with no live pixel takes a step of zeros. If the loop could be skipped, its products would not overlap.
  for (uint i = item(); split >= steps && i < SLAB_END / 16; i += ITEMS) ((__local uint4*)memory)[i] = 0;
  if (NORMALIZE) barrier(CLK_LOCAL_MEM_FENCE);
  _Pragma("unroll 1") for (int stage = 0; stage < AHEAD; ++stage) {
    load_step(memory, stage, x, dy, norm_input, split + stage * splits, live);
    COMMIT_COPIES();
  }
  Sums sums;
  clear(&sums);
  float8 bias_sums = 0;
  NormGradient norm;
  if (NORMALIZE) norm = norm_gradient_of(moments, scale, norm_sums, eps);
  uint stage = 0, step = split;
  _Pragma("unroll 1") do {
    const Reader reader = {stage * SLAB_PITCH};
    if (NORMALIZE) {
      AWAIT_COPIES(AHEAD - 1);
      normalize_own_chunks(memory, stage, &norm, step, live);
    }
    multiply_step(&sums, memory, &reader, stage, SLICES);
    load_step(memory, next_stage(stage, AHEAD), x, dy, norm_input, step + AHEAD * splits, live);
    COMMIT_COPIES();
    if (BIAS) bias_sums += bias_terms(memory + stage * STAGE_BYTES, 0);
    stage = next_stage(stage, 1);
  } while ((step += splits) < steps);
  finish_products(&sums);

  store_sums(&sums, dweight + split * split_stride);
  if (BIAS) store_bias_sums(bias_sums, memory, dbias + split * split_stride + bias_offset, first_filter(), 0);
}
