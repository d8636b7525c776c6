// A chunk is 8 neighbouring channels: 16 bytes of bf16 or f16, and one byte of an activation's mask. Also for f32.
#ifndef COMMON_CHUNKS
#define COMMON_CHUNKS
#include "common/activation.cl"

#define UNROLLED _Pragma("unroll")
#define EACH_LANE(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7)

#if STORAGE_F16

#if ROUNDS_IN_HARDWARE
INLINE float2 widen_pair(uint pair) {
  float low, high;
  __asm__("{ .reg .b16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h; }"
          : "=f"(low), "=f"(high)
          : "r"(pair));
  return (float2)(low, high);
}
#else
INLINE float2 widen_pair(uint pair) { return (float2)(from_f16(pair), from_f16(pair >> 16)); }
#endif

INLINE float8 widen_chunk(uint4 pairs) {
  return (float8)(widen_pair(pairs.x), widen_pair(pairs.y), widen_pair(pairs.z), widen_pair(pairs.w));
}

// sm_75 lacks cvt.f16x2. Where it exists, the assembler makes it of these.
INLINE uint pack_pair(float low, float high) {
#if ROUNDS_IN_HARDWARE
  uint packed;
  __asm__("{ .reg .b16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h}; }"
          : "=r"(packed)
          : "f"(low), "f"(high));
  return packed;
#else
  return to_f16(low) | (uint)to_f16(high) << 16;
#endif
}

#else

INLINE float8 widen_chunk(uint4 pairs) {
  const uint4 low = pairs << 16, high = pairs & 0xffff0000u;
  return as_float8((uint8)(low.x, high.x, low.y, high.y, low.z, high.z, low.w, high.w));
}

// NVIDIA's sm_80 and later round two values in one instruction.
INLINE uint pack_pair(float low, float high) {
#if ROUNDS_IN_HARDWARE
  uint packed;
  __asm__("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(high), "f"(low));
  return packed;
#else
  return to_bf16(low) | (uint)to_bf16(high) << 16;
#endif
}

#endif

INLINE uint4 pack_chunk(float8 v) {
  return (uint4)(pack_pair(v.s0, v.s1), pack_pair(v.s2, v.s3), pack_pair(v.s4, v.s5), pack_pair(v.s6, v.s7));
}

#if STORAGE_16_BITS
typedef uint4 Chunk;
INLINE float8 from_chunk(Chunk chunk) { return widen_chunk(chunk); }
#if ROUNDS_IN_HARDWARE || STORAGE_F16
INLINE Chunk to_chunk(float8 values) { return pack_chunk(values); }
#else
INLINE Chunk to_chunk(float8 values) {
  const uint8 bits = as_uint8(values);
  const uint8 rounded = select(bits + 0x7fffu + (bits >> 16 & 1u), (uint8)(0x7fc00000u), isnan(values));
  return rounded.even >> 16 | (rounded.odd & 0xffff0000u);
}
#endif
#else
typedef float8 Chunk;
INLINE float8 from_chunk(Chunk chunk) { return chunk; }
INLINE Chunk to_chunk(float8 values) { return values; }
#endif

#if ROUNDS_IN_HARDWARE
// The value of the item whose place in the warp differs in the bits of `distance`.
INLINE float shuffle_xor(float value, uint distance) {
  float other;
  __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;" : "=f"(other) : "f"(value), "r"(distance));
  return other;
}

INLINE void prefetch_line(__global const void* address) { __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// One instruction each. The native functions take several, to keep denormal numbers.
INLINE float quick_exp2(float x) {
  __asm__("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
INLINE float quick_inverse(float x) {
  __asm__("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#else
INLINE void prefetch_line(__global const void* address) {}
INLINE float quick_exp2(float x) { return native_exp2(x); }
INLINE float quick_inverse(float x) { return native_recip(x); }
#endif

// Exact exp and erf would take longer than moving a 16-bit value does. These err by about 1e-7, which it cannot hold.
INLINE float quick_logistic(float x) { return quick_inverse(1 + quick_exp2(x * -M_LOG2E_F)); }
INLINE float quick_density(float x) { return quick_exp2(x * x * (-M_LOG2E_F / 2) - 1.32574806f); }
INLINE float quick_share_below(float x) {
  const float t = quick_inverse(1 + 0.2316419f * fabs(x));  // Abramowitz and Stegun, 26.2.17
  const float series = 0.31938153f + t * (-0.35656378f + t * (1.7814779f + t * (-1.8212560f + t * 1.3302744f)));
  const float tail = quick_density(x) * t * series;
  return x < 0 ? tail : 1 - tail;
}

INLINE float quick_activate(int function, float x) {
#if STORAGE_16_BITS
  if (function == ACTIVATION_SILU) return x * quick_logistic(x);
  if (function == ACTIVATION_GELU) return x * quick_share_below(x);
#endif
  return activate(function, x);
}

INLINE float quick_activate_gradient(int function, float dy, float x) {
#if STORAGE_16_BITS
  if (function == ACTIVATION_SILU) return dy * quick_logistic(x) * (1 + x * (1 - quick_logistic(x)));
  if (function == ACTIVATION_GELU) return dy * (quick_share_below(x) + x * quick_density(x));
#endif
  return activate_gradient(function, dy, x);
}

INLINE float8 activate_chunk(int function, float8 x) {
#define LANE(i) quick_activate(function, x.s##i)
  return (float8)(EACH_LANE(LANE));
#undef LANE
}

INLINE float8 activate_chunk_gradient(int function, float8 dy, float8 saved) {
#define LANE(i) quick_activate_gradient(function, dy.s##i, saved.s##i)
  return (float8)(EACH_LANE(LANE));
#undef LANE
}

INLINE uchar mask_of_chunk(int function, float8 x) {
#define LANE(i) (passes_gradient(function, x.s##i) ? 1u << i : 0u)
  return LANE(0) | LANE(1) | LANE(2) | LANE(3) | LANE(4) | LANE(5) | LANE(6) | LANE(7);
#undef LANE
}

// One tap of a max pool. The first maximum wins, and so does the first NaN.
INLINE void keep_greater(float8* best, int8* chosen, float8 value, int tap) {
#define LANE(i) \
  if (!((value).s##i <= (*best).s##i) && (*best).s##i == (*best).s##i) (*best).s##i = (value).s##i, (*chosen).s##i = tap;
  LANE(0) LANE(1) LANE(2) LANE(3) LANE(4) LANE(5) LANE(6) LANE(7)
#undef LANE
}

INLINE float8 apply_mask(float8 values, uint mask) {
#define LANE(i) (mask & 1u << i ? values.s##i : 0.0f)
  return (float8)(EACH_LANE(LANE));
#undef LANE
}

#endif
