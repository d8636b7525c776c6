// Under FINISHES, work-groups publish partial sums, and the last one to arrive adds them up. That saves a launch.
// Barriers come between publishing, one item's arrival, and reading. `arrivals` is one of the launch's ir::Counters.
// OpenCL 1.2 lets work-groups see each other's writes only through atomics. PTX has fences for it.
#include "common/types.cl"

#if ROUNDS_IN_HARDWARE

INLINE void publish(__global float* to, float value) { *to = value; }

INLINE float published(__global float* from) {
  float value;
  __asm__ volatile("ld.global.cg.f32 %0, [%1];" : "=f"(value) : "l"(from) : "memory");
  return value;
}

INLINE float4 published_quad(__global float* from) {
  float x, y, z, w;
  __asm__ volatile("ld.global.cg.v4.f32 {%0,%1,%2,%3}, [%4];"
                   : "=f"(x), "=f"(y), "=f"(z), "=f"(w)
                   : "l"(from)
                   : "memory");
  return (float4)(x, y, z, w);
}

// The count wraps to zero.
INLINE bool arrives_last(__global uint* arrivals, uint all) {
  if (all == 1) return true;
  uint before;
  __asm__ volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                   : "=r"(before)
                   : "l"(arrivals), "r"(all - 1)
                   : "memory");
  return before == all - 1;
}

#elif FINISHES

INLINE void publish(__global float* to, float value) { atomic_xchg((__global uint*)to, as_uint(value)); }
INLINE float published(__global float* from) { return as_float(atomic_or((__global uint*)from, 0u)); }

INLINE float4 published_quad(__global float* from) {
  return (float4)(published(from), published(from + 1), published(from + 2), published(from + 3));
}

INLINE bool arrives_last(__global uint* arrivals, uint all) {
  if (all == 1) return true;
  const bool is_last = atomic_inc(arrivals) == all - 1;
  if (is_last) atomic_xchg(arrivals, 0u);
  return is_last;
}

#else

INLINE void publish(__global float* to, float value) { *to = value; }

#endif
