// Many products c = scale * a b, of matrices that may lie in memory with any strides. A work-group of 8 x 8 items makes
// a tile of 64 x 64 results, and STEP values of the depth pass through local memory at a time. An item takes every
// eighth row and column, so that neighbours store neighbouring results.
#include "common/chunks.cl"

#define STEP 16
#define LINE 68  // the padding spreads a row's values over the banks
#define MATRIX_PARAMETERS(m) int m##_offset, int m##_outer, int m##_inner, int m##_row, int m##_column
#define MATRIX_START(m) (m##_offset + (long)(product / inner) * m##_outer + product % inner * m##_inner)

// Fills lines[depth][64], in an order that gives each item two runs of four. Neighbours load along the unit stride.
INLINE void load_operand(__local float* lines, __global const storage* from, int stride, int size, int depth_stride,
                         int depth, bool along_depth) {
  const int item = get_local_id(0);
  float values[STEP];
#define ACROSS(i) (along_depth ? i * (64 / STEP) + item / STEP : item)
#define DOWN(i) (along_depth ? item % STEP : i)
  UNROLLED for (int i = 0; i < STEP; ++i) {
    values[i] = ACROSS(i) < size && DOWN(i) < depth ? to_real(from[ACROSS(i) * stride + DOWN(i) * depth_stride]) : 0;
  }
  UNROLLED for (int i = 0; i < STEP; ++i) {
    lines[DOWN(i) * LINE + ACROSS(i) / 32 * 32 + ACROSS(i) % 8 * 4 + ACROSS(i) / 8 % 4] = values[i];
  }
}

INLINE float8 own_values(__local const float4* lines, int k, int place) {
  return (float8)(lines[k * (LINE / 4) + place], lines[k * (LINE / 4) + 8 + place]);
}

__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void batched_product(
    __global const storage* a, MATRIX_PARAMETERS(a), __global const storage* b, MATRIX_PARAMETERS(b),
    __global storage* c, MATRIX_PARAMETERS(c), int inner, int rows, int columns, int depth, float scale) {
  __local float4 left[STEP * LINE / 4], right[STEP * LINE / 4];
  const uint across = (columns + 63) / 64, down = (rows + 63) / 64, tile = get_group_id(0);
  const int product = tile / across / down, top = tile / across % down * 64, first = tile % across * 64;
  const int row = get_local_id(0) / 8, column = get_local_id(0) % 8;
  a += MATRIX_START(a) + top * a_row;
  b += MATRIX_START(b) + first * b_column;
  c += MATRIX_START(c) + (top + row) * c_row + (first + column) * c_column;

  float8 sums[8];
  UNROLLED for (int i = 0; i < 8; ++i) sums[i] = 0;
  for (int done = 0; done < depth; done += STEP) {
    load_operand((__local float*)left, a + done * a_column, a_row, rows - top, a_column, depth - done, A_ALONG_DEPTH);
    load_operand((__local float*)right, b + done * b_row, b_column, columns - first, b_row, depth - done, B_ALONG_DEPTH);
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("unroll 4") for (int k = 0; k < STEP; ++k) {
      const float8 factors = own_values(left, k, row), values = own_values(right, k, column);
#define ADD_ROW(i) sums[i] += factors.s##i * values
      EACH_LANE(ADD_ROW);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  UNROLLED for (int i = 0; i < 8; ++i) {
    if (top + row + i * 8 >= rows) continue;
#define STORE(j) \
  if (first + column + j * 8 < columns) c[i * 8 * c_row + j * 8 * c_column] = to_storage(scale * sums[i].s##j);
    STORE(0) STORE(1) STORE(2) STORE(3) STORE(4) STORE(5) STORE(6) STORE(7)
  }
}
