// A dense layer with too few outputs to give each compute unit a tile. A work-group makes 16 samples x 8 units, and
// its warps share out the depth. Operands go straight to registers: an item loads 8 neighbouring values of a row, which
// is not mma.sync's order of depth, but both operands have the same order and so the sum is the same.
#include "common/chunks.cl"
#include "matrix/hardware.cl"

#define WARPS 16
#define DEPTH_CHUNKS (IN_C / 8)
#define BATCH 8

__kernel __attribute__((reqd_work_group_size(WARPS * 32, 1, 1))) void deep_dense(
    __global const uint4* restrict x, __global const uint4* restrict weight, __global const float8* restrict bias,
    __global uint4* restrict y, __global uchar* restrict mask) {
  __local float2 partial[WARPS][64];
  __local float8 whole[16];
  const uint own = get_local_id(0), line = own % 32 / 4, first_sample = get_group_id(1) * 16, units = get_group_id(0);
  __global const uint4* upper = x + min(first_sample + line, SAMPLES - 1u) * DEPTH_CHUNKS;
  __global const uint4* lower = x + min(first_sample + line + 8, SAMPLES - 1u) * DEPTH_CHUNKS;
  __global const uint4* filter = weight + (units * 8 + line) * DEPTH_CHUNKS;

  float sums[4] = {0, 0, 0, 0};
  for (uint first = 0; first < DEPTH_CHUNKS; first += BATCH * WARPS * 4) {
    uint4 a[BATCH], b[BATCH], c[BATCH];
    UNROLLED for (int i = 0; i < BATCH; ++i) {
      const uint at = first + (i * WARPS + own / 32) * 4 + own % 4;
      a[i] = b[i] = c[i] = 0;
      if (at < DEPTH_CHUNKS) a[i] = upper[at], b[i] = lower[at], c[i] = filter[at];
    }
    sync_warp();
    UNROLLED for (int i = 0; i < BATCH; ++i) {
      multiply_16x8x16(sums, (uint4)(a[i].x, b[i].x, a[i].y, b[i].y), c[i].lo);
      multiply_16x8x16(sums, (uint4)(a[i].z, b[i].z, a[i].w, b[i].w), c[i].hi);
    }
  }
  partial[own / 32][own % 32] = (float2)(sums[0], sums[1]);
  partial[own / 32][own % 32 + 32] = (float2)(sums[2], sums[3]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own < 64) {
    float2 sum = 0;
    UNROLLED for (int warp = 0; warp < WARPS; ++warp) sum += partial[warp][own];
    ((__local float2*)whole)[own] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own >= 16 || first_sample + own >= SAMPLES) return;
  const uint at = (first_sample + own) * (OUT_C / 8) + units;
  const float8 values = bias ? whole[own] + bias[units] : whole[own];
  if (mask) mask[at] = mask_of_chunk(ACTIVATION, values);
  y[at] = pack_chunk(ACTIVATION >= 0 ? activate_chunk(ACTIVATION, values) : values);
}
