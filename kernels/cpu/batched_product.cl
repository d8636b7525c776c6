// Many products c = scale * a b, of matrices that may lie in memory with any strides, and the softmax of rows.
#include "cpu/vector.cl"

#define PANEL (2 * WIDTH)
#define ROWS 6
#define STEP 256  // of the depth, for which b's panel stays in the first-level cache
#define MATRIX_PARAMETERS(m) int m##_offset, int m##_outer, int m##_inner, int m##_row, int m##_column
#define MATRIX_START(m) (m##_offset + product / inner * m##_outer + product % inner * m##_inner)

// Adds to the first `columns` of `rows` rows of c, or overwrites them.
APART void multiply_panel(global const float* a, int a_row, int a_column, const vec* panel, int depth, float scale,
                          global float* c, int c_row, int rows, int columns, bool adds) {
  for (int top = 0; top < rows; top += ROWS) {
    vec sums[ROWS][2];
    global const float* lines[ROWS];
    UNROLL for (int i = 0; i < ROWS; ++i) sums[i][0] = sums[i][1] = 0, lines[i] = a + min(top + i, rows - 1) * a_row;
    for (long k = 0; k < depth; ++k) {
      UNROLL for (int i = 0; i < ROWS; ++i) {
        UNROLL for (int j = 0; j < 2; ++j) sums[i][j] += lines[i][k * a_column] * panel[2 * k + j];
      }
    }
    UNROLL for (int i = 0; i < ROWS; ++i) {
      UNROLL for (int j = 0; j < 2; ++j) {
        const int left = columns - j * WIDTH;
        if (top + i >= rows || left <= 0) continue;
        global float* to = c + (top + i) * c_row + j * WIDTH;
        store(to, scale * sums[i][j] + (adds ? load(to, left) : (vec)0), left);
      }
    }
  }
}

// A work-item makes PANEL columns of one product. c's columns are neighbours in memory.
CPU_KERNEL void batched_product(global const float* a, MATRIX_PARAMETERS(a), global const float* b,
                                MATRIX_PARAMETERS(b), global float* c, MATRIX_PARAMETERS(c), int inner, int rows,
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
    for (int k = 0; k < steps; ++k) {
      for (int j = 0; j < PANEL; ++j) panel.values[k][j] = b[(done + k) * b_row + min(j, count - 1) * b_column];
    }
    multiply_panel(a + done * a_column, a_row, a_column, panel.vectors, steps, scale, c, c_row, rows, count, done > 0);
  }
}

// A work-item takes a row. y may be x.
CPU_KERNEL void softmax(global const float* x, global float* y, int width) {
  x += get_global_id(0) * width, y += get_global_id(0) * width;
  float maximum = -INFINITY, sum = 0;
  for (int c = 0; c < width; ++c) maximum = x[c] > maximum ? x[c] : maximum;
  EACH_VECTOR(width) store(y + c, exp(load(x + c, left) - maximum), left);
  for (int c = 0; c < width; ++c) sum += y[c];
  EACH_VECTOR(width) store(y + c, load(y + c, left) * (1 / sum), left);
}
