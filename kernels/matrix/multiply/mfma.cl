// AMD's CDNA 2 and later: 16 x 16 x 16 on a wave of 64. See waves.cl.
typedef uint2 A;
typedef uint2 B;
typedef float4 D;

#define A_LANE(m, k) ((k) / 4 * 16 + (m))
#define A_INDEX(m, k) ((k) % 4)
#define B_LANE(k, n) ((k) / 4 * 16 + (n))
#define B_INDEX(k, n) ((k) % 4)
#define D_M(i) (wave_lane() / 16 * 4 + (i))
#define D_N (wave_lane() % 16)

INLINE A load_a(Shared operand, bool transposed, uint first, uint depth) {
  return load_4(operand, transposed, first + wave_lane() % 16, depth + wave_lane() / 16 * 4);
}
#define load_b load_a

#if !EMULATED && STORAGE_F16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define multiply_add(a, b, d) __builtin_amdgcn_mfma_f32_16x16x16f16(as_half4(a), as_half4(b), d, 0, 0, 0)
#else
#define multiply_add(a, b, d) __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(as_short4(a), as_short4(b), d, 0, 0, 0)
#endif
