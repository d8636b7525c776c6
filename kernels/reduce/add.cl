// into += from, over two flat f32 buckets of one layout. A work-item takes four neighbours.
kernel void add_into(global float4* restrict into, global const float4* restrict from, ulong vectors) {
  const size_t i = get_global_id(0);
  if (i < vectors) into[i] += from[i];
}
