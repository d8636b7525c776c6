// A bucket as it travels under parallel.compression: all its values as bf16, and those at `places` as f32 besides.
#include "common/types.cl"

kernel void compress(global const float* restrict values, global ushort* restrict rounded, ulong count,
                     global const uint* restrict places, global float* restrict exact, ulong exact_count) {
  const size_t i = get_global_id(0);
  if (i < count) rounded[i] = to_bf16(values[i]);
  if (i < exact_count) exact[i] = values[places[i]];
}

kernel void widen(global float* restrict values, global const ushort* restrict rounded, ulong count) {
  const size_t i = get_global_id(0);
  if (i < count) values[i] = from_bf16(rounded[i]);
}

kernel void restore_exact(global float* restrict values, global const uint* restrict places,
                          global const float* restrict exact, ulong exact_count) {
  const size_t i = get_global_id(0);
  if (i < exact_count) values[places[i]] = exact[i];
}
