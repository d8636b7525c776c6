// Each work-group writes the sums that its epilogues took as its row of partial[slots][2][RESULT_C]. Another launch
// adds up the rows, or under FINISHES the last work-group to arrive for a tile of columns does, in a fixed order.
#include "common/arrivals.cl"
#include "streaming/statistics.cl"

// With STATISTICS_MOMENTS, `finished` gets the moments. With STATISTICS_SUMS, it gets the sums.
#define STATISTICS_PARAMETERS                                                                                     \
  __global float *partial, __global uint *arrivals, __global float *finished, __global const float *earlier,      \
      uint earlier_channels, __global float *joined, __global const float *moments, float eps,                    \
      __global float *dscale, __global float *dshift
#define STATISTICS_ARGUMENTS partial, arrivals, finished, earlier, earlier_channels, joined, moments, eps, dscale, dshift

INLINE void store_partial_row(const Epilogue* epilogue, __local float* all, __global float* partial) {
  __local float* own = all + item() / ROW_LANES * 2 * COLUMNS + row_chunk() * 8;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row_chunk() < ROW_CHUNKS) {
    vstore8(epilogue->first_sums, 0, own);
    vstore8(epilogue->second_sums, 0, own + COLUMNS);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = item(); i < 2 * COLUMNS; i += ITEMS) {
    float sum = 0;
    for (int row = 0; row < ITEMS / ROW_LANES; ++row) sum += all[row * 2 * COLUMNS + i];
    const uint column = epilogue->first_column + i % COLUMNS;
    if (column < RESULT_C) publish(partial + (i / COLUMNS * RESULT_C + column), sum);
  }
}

#if FINISHES
#define ROW_QUADS (COLUMNS / 2)  // in a tile's part of a row
#define ROW_WAYS (ITEMS / ROW_QUADS)
#define QUADS_AT_ONCE 12  // loads that an item starts before it waits for one

// Leaves all[ROW_WAYS][2][COLUMNS], where each way has the sum of its share of the rows.
INLINE void add_partial_rows(__local float* all, __global float* partial, uint rows, uint first_column) {
  const uint place = item() % ROW_QUADS * 4, column = first_column + place % COLUMNS, way = item() / ROW_QUADS;
  if (way >= ROW_WAYS || column >= RESULT_C) return;
  partial += place / COLUMNS * RESULT_C + column;
  float4 sum = 0;
  for (uint first = way; first < rows; first += QUADS_AT_ONCE * ROW_WAYS) {
    float4 loaded[QUADS_AT_ONCE];
    UNROLLED for (uint i = 0; i < QUADS_AT_ONCE; ++i) {
      const uint row = first + i * ROW_WAYS;
      loaded[i] = 0;
      if (row < rows) loaded[i] = published_quad(partial + row * 2 * RESULT_C);
    }
    UNROLLED for (uint i = 0; i < QUADS_AT_ONCE; ++i) sum += loaded[i];
  }
  ((__local float4*)all)[item()] = sum;
}
#endif

INLINE void store_statistics(const Epilogue* epilogue, Shared memory, uint slot, uint slots, STATISTICS_PARAMETERS) {
  __local float* all = (__local float*)memory;
  store_partial_row(epilogue, all, partial + slot * 2 * RESULT_C);
#if FINISHES
  __local uint* is_last = (__local uint*)memory + ITEMS * 4;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (item() == 0) *is_last = arrives_last(arrivals + epilogue->first_column / COLUMNS, slots);
  const MomentsOutput output = {finished, earlier, JOINS_MOMENTS ? joined : 0, JOINS_MOMENTS ? earlier_channels : 0, RESULT_C};
  copy_earlier_moments(&output);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (*is_last) add_partial_rows(all, partial, slots, epilogue->first_column);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = item(); *is_last && i < COLUMNS && epilogue->first_column + i < RESULT_C; i += ITEMS) {
    const uint channel = epilogue->first_column + i;
    float2 sum = 0;
    for (uint way = 0; way < ROW_WAYS; ++way) sum += (float2)(all[way * 2 * COLUMNS + i], all[(way * 2 + 1) * COLUMNS + i]);
    if (STATISTICS == STATISTICS_MOMENTS) {
      store_moments(&output, channel, sum, epilogue->live_pixels, 0);
    } else {
      store_normalize_sums(finished, dscale, dshift, channel, RESULT_C, sum, moments[channel],
                           rsqrt(moments[RESULT_C + channel] + eps));
    }
  }
#endif
}
