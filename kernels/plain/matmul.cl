// Many small products c = scale * a b, of matrices that may lie in memory with any strides.
// A work-item makes TILE x TILE results. Its columns are spread out, so that neighbours read neighbouring ones.
#include "common/lanes.cl"

#define MATRIX_PARAMETERS(m) int m##_offset, int m##_outer, int m##_inner, int m##_row, int m##_column
#define MATRIX_START(m) (m##_offset + product / inner * m##_outer + product % inner * m##_inner)
#define FOR_TILE(i) _Pragma("unroll") for (int i = 0; i < TILE; ++i)

KERNEL void multiply_matrices(__global const storage* a, MATRIX_PARAMETERS(a), __global const storage* b,
                              MATRIX_PARAMETERS(b), __global storage* c, MATRIX_PARAMETERS(c), long products, int inner,
                              int rows, int columns, int depth, real scale) {
  const int down = (rows + TILE - 1) / TILE, across = (columns + TILE - 1) / TILE;
  const long item = get_global_id(0), product = item / across / down;
  if (product >= products) return;
  const int row = item / across % down * TILE, column = item % across;
  a += MATRIX_START(a);
  b += MATRIX_START(b);
  c += MATRIX_START(c);

  real sums[TILE][TILE] = {{0}};
  for (int k = 0; k < depth; ++k) {
    real left[TILE], right[TILE];
    FOR_TILE(i) left[i] = to_real(a[min(row + i, rows - 1) * a_row + k * a_column]);
    FOR_TILE(j) right[j] = to_real(b[k * b_row + min(column + j * across, columns - 1) * b_column]);
    FOR_TILE(i) FOR_TILE(j) sums[i][j] += left[i] * right[j];
  }
  FOR_TILE(i) FOR_TILE(j) {
    if (row + i < rows && column + j * across < columns) {
      c[(row + i) * c_row + (column + j * across) * c_column] = to_storage(scale * sums[i][j]);
    }
  }
}
