// AMD's RDNA 3: 16 x 16 x 16 on a wave of 32, whose two halves must hold the same A and B. See waves.cl.
typedef uint8 A;
typedef uint8 B;
typedef float8 D;

#define A_LANE(m, k) (wave_lane() / 16 * 16 + (m))
#define A_INDEX(m, k) (k)
#define B_LANE(k, n) (wave_lane() / 16 * 16 + (n))
#define B_INDEX(k, n) (k)
#define D_M(i) (2 * (i) + wave_lane() / 16)
#define D_N (wave_lane() % 16)

// A lane gets every other m, so the even ones are the first 8 columns and the odd ones the rest.
INLINE A load_a(Shared operand, bool transposed, uint first, uint depth) {
  return load_16(operand, transposed, first + wave_lane() % 2 * 8 + wave_lane() % 16 / 2, depth);
}
INLINE B load_b(Shared operand, bool transposed, uint first, uint depth) {
  return load_16(operand, transposed, first + wave_lane() % 16, depth);
}

#if !EMULATED && STORAGE_F16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define multiply_add(a, b, d) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(as_half16(a), as_half16(b), d)
#else
#define multiply_add(a, b, d) __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(as_short16(a), as_short16(b), d)
#endif
