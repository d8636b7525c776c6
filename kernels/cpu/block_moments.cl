// Moments are found a block of rows at a time, while it is in the cache, and merged afterwards.
// The blocks' results are [block][2][channels]: the mean, and the sum of squared distances from it.
#ifndef CPU_BLOCK_MOMENTS
#define CPU_BLOCK_MOMENTS
#include "cpu/vector.cl"

// `x` and `result` point at the first of `width` channels, which is at most STRIP.
APART void block_moments(global const storage* x, int rows, int channels, int width, global float* result) {
  vec mean[STRIP / WIDTH], squares[STRIP / WIDTH];
  EACH_VECTOR(width) mean[v] = squares[v] = 0;
  for (int row = 0; row < rows; ++row) EACH_VECTOR(width) mean[v] += load_storage(x + row * channels + c, left);
  EACH_VECTOR(width) mean[v] /= (float)rows;
  for (int row = 0; row < rows; ++row) {
    EACH_VECTOR(width) {
      const vec distance = load_storage(x + row * channels + c, left) - mean[v];
      squares[v] += distance * distance;
    }
  }
  EACH_VECTOR(width) {
    store(result + c, mean[v], left);
    store(result + channels + c, squares[v], left);
  }
}

#endif
