// The additions of an allreduce that run on a device.
#include "common/types.cl"

// into += from, over two flat f32 buckets of one layout. A work-item takes four neighbours.
kernel void add_into(global float4* restrict into, global const float4* restrict from, ulong vectors) {
  const size_t i = get_global_id(0);
  if (i < vectors) into[i] += from[i];
}

// Adds arrays that lie back to back in `parts`, in place, with the bits of add_in_order in parallel/reduce/sum_order.hpp.
// `order` holds the arrays' length, the number of additions, and then each addition's two parts: into, from.
kernel void add_in_order(global storage* restrict parts, global const uint* restrict order) {
  const size_t length = order[0];
  global const uint* const end = order + 2 + 2 * order[1];
  for (size_t i = get_global_id(0); i < length; i += get_global_size(0)) {
    for (global const uint* addition = order + 2; addition < end;) {
      const uint into = addition[0];
      float sum = to_real(parts[into * length + i]);
      for (; addition < end && addition[0] == into; addition += 2) sum += to_real(parts[addition[1] * length + i]);
      parts[into * length + i] = to_storage(sum);
    }
  }
}
