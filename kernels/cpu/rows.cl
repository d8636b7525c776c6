// The ops that go through [rows][channels] a row at a time, and group norm. Each row is in the cache for all its
// passes.
#include "cpu/exp.cl"
#include "cpu/group_norm.cl"
#include "cpu/layer_norm.cl"

// Grid: blocks of rows. y may be x.
CPU_KERNEL void softmax(ROW_PARAMETERS, global const storage* x, global storage* y) {
  EACH_ROW(at) {
    Lanes largest = {(vec)(-INFINITY)};
    EACH_VECTOR(channels) {
      const vec value = first_of(load_storage(x + at + c, left), left, -INFINITY);
      largest.all = value > largest.all ? value : largest.all;
    }
    float maximum = -INFINITY;
    UNROLL for (int i = 0; i < WIDTH; ++i) maximum = largest.lane[i] > maximum ? largest.lane[i] : maximum;
    vec sum = 0;
    EACH_VECTOR(channels) sum += first_of(wide_exp(load_storage(x + at + c, left) - maximum), left, 0);
    const float share = 1 / sum_of_lanes(sum);
    EACH_VECTOR(channels) store_storage(y + at + c, wide_exp(load_storage(x + at + c, left) - maximum) * share, left);
  }
}

// dx may be dy.
CPU_KERNEL void softmax_gradient(ROW_PARAMETERS, global const storage* dy, global const storage* y,
                                 global storage* dx) {
  EACH_ROW(at) {
    vec products = 0;
    EACH_VECTOR(channels) products += load_storage(dy + at + c, left) * load_storage(y + at + c, left);
    const float sum = sum_of_lanes(products);
    EACH_VECTOR(channels)
    store_storage(dx + at + c, load_storage(y + at + c, left) * (load_storage(dy + at + c, left) - sum), left);
  }
}

// `channels` of each row, between tensors whose rows may be longer.
CPU_KERNEL void copy_channels(ROW_PARAMETERS, global const storage* from, int from_pitch, int from_first,
                              global storage* to, int to_pitch, int to_first) {
  const int2 rows = OWN_ROWS;
  for (size_t row = rows.x; (int)row < rows.y; ++row) {
    EACH_VECTOR(channels)
    store_storage(to + row * to_pitch + to_first + c, load_storage(from + row * from_pitch + from_first + c, left),
                  left);
  }
}
