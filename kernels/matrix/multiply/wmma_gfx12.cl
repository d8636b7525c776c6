// AMD's RDNA 4: 16 x 16 x 16 on a wave of 32, whose two halves share out the depth. See waves.cl.
typedef uint4 A;
typedef uint4 B;
typedef float8 D;

#define A_LANE(m, k) ((k) / 4 % 2 * 16 + (m))
#define A_INDEX(m, k) ((k) / 8 * 4 + (k) % 4)
#define B_LANE(k, n) A_LANE(n, k)
#define B_INDEX(k, n) A_INDEX(n, k)
#define D_M(i) (wave_lane() / 16 * 8 + (i))
#define D_N (wave_lane() % 16)

// This is not the instruction's order of depth, but both operands have the same order and so the sum is the same.
INLINE A load_a(Shared operand, bool transposed, uint first, uint depth) {
  return load_8(operand, transposed, first + wave_lane() % 16, depth + wave_lane() / 16 * 8);
}
#define load_b load_a

#if !EMULATED && STORAGE_F16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define multiply_add(a, b, d) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(as_half8(a), as_half8(b), d)
#else
#define multiply_add(a, b, d) __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(as_short8(a), as_short8(b), d)
#endif
