// Many products c = scale * a b, of matrices that may lie in memory with any strides.
#include "cpu/vector.cl"

#define PANEL (2 * WIDTH)
#define ROWS 6
#define STEP 256  // of the depth, for which b's panel stays in the first-level cache
#define MATRIX_PARAMETERS(m) int m##_offset, int m##_outer, int m##_inner, int m##_row, int m##_column
#define MATRIX_START(m) (m##_offset + product / inner * m##_outer + product % inner * m##_inner)

// Adds to the first `columns` of `rows` rows of c, or overwrites them.
APART void multiply_panel(global const storage* a, int a_row, int a_column, const vec* panel, int depth, float scale,
                          global storage* c, int c_row, int rows, int columns, bool adds) {
  for (int top = 0; top < rows; top += ROWS) {
    vec sums[ROWS][2];
    global const storage* lines[ROWS];
    UNROLL for (int i = 0; i < ROWS; ++i) sums[i][0] = sums[i][1] = 0, lines[i] = a + min(top + i, rows - 1) * a_row;
    for (long k = 0; k < depth; ++k) {
      UNROLL for (int i = 0; i < ROWS; ++i) {
        UNROLL for (int j = 0; j < 2; ++j) sums[i][j] += to_real(lines[i][k * a_column]) * panel[2 * k + j];
      }
    }
    UNROLL for (int i = 0; i < ROWS; ++i) {
      UNROLL for (int j = 0; j < 2; ++j) {
        const int left = columns - j * WIDTH;
        if (top + i >= rows || left <= 0) continue;
        global storage* to = c + (top + i) * c_row + j * WIDTH;
        store_storage(to, scale * sums[i][j] + (adds ? load_storage(to, left) : (vec)0), left);
      }
    }
  }
}

// A work-item makes PANEL columns of one product. c's columns are neighbours in memory.
CPU_KERNEL void batched_product(global const storage* a, MATRIX_PARAMETERS(a), global const storage* b,
                                MATRIX_PARAMETERS(b), global storage* c, MATRIX_PARAMETERS(c), int inner, int rows,
                                int columns, int depth, float scale) {
  const long product = get_global_id(1);
  const int first = get_global_id(0) * PANEL, count = min(columns - first, PANEL);
  a += MATRIX_START(a), b += MATRIX_START(b) + first * b_column, c += MATRIX_START(c) + first;
  union {
    vec vectors[STEP * 2];
    float values[STEP][PANEL];
  } panel;
  for (int done = 0; done < depth; done += STEP) {
    const int steps = min(depth - done, STEP);
    global const storage* first_row = b + done * b_row;
    for (int k = 0; k < steps; ++k) {
      UNROLL for (int j = 0; j < 2; ++j) panel.vectors[2 * k + j] =
          b_column == 1 ? load_storage(first_row + k * b_row + j * WIDTH, count - j * WIDTH) : (vec)0;
    }
    for (int j = 0; b_column != 1 && j < count; ++j)
      for (long k = 0; k < steps; ++k) panel.values[k][j] = to_real(first_row[k * b_row + j * b_column]);
    multiply_panel(a + done * a_column, a_row, a_column, panel.vectors, steps, scale, c, c_row, rows, count, done > 0);
  }
}
