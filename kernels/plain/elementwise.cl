// Ops with a work-item for each of `count` elements.
#include "common/activation.cl"
#include "common/lanes.cl"
#include "common/random.cl"
#include "common/step_state.cl"

KERNEL void apply_activation(__global const storage* x, __global storage* y, __global uchar* mask, long count,
                             int function) {
  const long i = get_global_id(0);
  if (i >= count) return;
  y[i] = to_storage(activate(function, to_real(x[i])));
  if (!mask || i % 8 != 0) return;
  uint bits = 0;
  for (int bit = 0; bit < 8 && i + bit < count; ++bit) bits |= passes_gradient(function, to_real(x[i + bit])) << bit;
  mask[i / 8] = bits;
}

KERNEL void activation_gradient(__global const storage* dy, __global const storage* saved, __global const uchar* mask,
                                __global storage* dx, long count, int function) {
  const long i = get_global_id(0);
  if (i >= count) return;
  if (mask) dx[i] = mask[i / 8] >> i % 8 & 1 ? dy[i] : to_storage(0);
  else dx[i] = to_storage(activate_gradient(function, to_real(dy[i]), to_real(saved[i])));
}

KERNEL void add(__global const storage* a, __global const storage* b, __global storage* y, long count) {
  const long i = get_global_id(0);
  if (i < count) y[i] = to_storage(to_real(a[i]) + to_real(b[i]));
}

KERNEL void multiply(__global const storage* a, __global const storage* b, __global storage* y, long count) {
  const long i = get_global_id(0);
  if (i < count) y[i] = to_storage(to_real(a[i]) * to_real(b[i]));
}

KERNEL void dropout(__global const storage* x, __global storage* y, __global const StepState* state, long count,
                    long sample_size, int stream, float rate, real gain) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const ulong sample_key = extend_key(extend_key(state->random_key, stream), state->first_sample + i / sample_size);
  const bool kept = uniform_from(extend_key(sample_key, i % sample_size)) >= rate;
  y[i] = to_storage(kept ? to_real(x[i]) * gain : 0);
}

KERNEL void drop_samples(__global const storage* x, __global storage* y, __global const StepState* state, long count,
                         long sample_size, int stream, float rate, real gain) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const ulong sample_key = extend_key(extend_key(state->random_key, stream), state->first_sample + i / sample_size);
  y[i] = to_storage(uniform_from(sample_key) >= rate ? to_real(x[i]) * gain : 0);
}

// Copies `channels` columns between two matrices, each with its own width and first column.
KERNEL void copy_channels(__global const storage* from, __global storage* to, long count, int channels, int from_width,
                          int from_first, int to_width, int to_first) {
  const long i = get_global_id(0), row = i / channels, c = i % channels;
  if (i < count) to[row * to_width + to_first + c] = from[row * from_width + from_first + c];
}

// The float types of base::DType. F64 needs STORAGE_F64.
enum { F32, BF16, F64, F16 = 5 };

INLINE real load_float(__global const uchar* memory, long i, int type) {
  if (type == BF16) return from_bf16(((__global const ushort*)memory)[i]);
  if (type == F16) return from_f16(((__global const ushort*)memory)[i]);
  return type == F32 ? ((__global const float*)memory)[i] : ((__global const real*)memory)[i];
}

INLINE void store_float(__global uchar* memory, long i, int type, real value) {
  if (type == BF16) ((__global ushort*)memory)[i] = to_bf16(value);
  else if (type == F16) ((__global ushort*)memory)[i] = to_f16(value);
  else if (type == F32) ((__global float*)memory)[i] = value;
  else ((__global real*)memory)[i] = value;
}

// Each sample is [rows][columns] in y and [columns][rows] in x.
KERNEL void convert_floats(__global const uchar* x, __global uchar* y, long count, long rows, long columns, int x_type,
                           int y_type) {
  const long i = get_global_id(0), within = i % (rows * columns);
  if (i >= count) return;
  store_float(y, i, y_type, load_float(x, i - within + within % columns * rows + within / columns, x_type));
}
