// Measures the speed of memory. A driver's own copy may use only one of a CPU's cores.
kernel void copy_vectors(const global float4* restrict from, global float4* restrict to) {
  to[get_global_id(0)] = from[get_global_id(0)];
}
