// Intel's XMX, by cl_intel_subgroup_matrix_multiply_accumulate: 8 x WAVE x 16 on a sub-group of 8 or 16. So four or two
// sub-groups make a square. See waves.cl.
#if WAVE == 8
typedef int8 A;
#else
typedef short8 A;
#endif
typedef int8 B;
typedef float8 D;

#define LANE_DEPTHS (16 / WAVE)
#define A_LANE(m, k) ((k) / LANE_DEPTHS)
#define A_INDEX(m, k) ((m) * LANE_DEPTHS + (k) % LANE_DEPTHS)
#define B_LANE(k, n) (n)
#define B_INDEX(k, n) (k)
#define D_M(i) (i)
#define D_N wave_lane()

INLINE A load_a(Shared operand, bool transposed, uint first, uint depth) {
  first += item() % 32 / 16 * 8, depth += wave_lane() * LANE_DEPTHS;
#define CHUNK_AT(depth) (*(__local ushort8*)place_of(operand, true, first, depth))
#if WAVE == 8
#define COLUMN(i) load_2(operand, false, first + i, depth)
  return as_int8(transposed ? upsample(CHUNK_AT(depth + 1), CHUNK_AT(depth)) : (uint8)(EACH_LANE(COLUMN)));
#else
#define COLUMN(i) (ushort)value_at(operand, false, first + i, depth)
  return as_short8(transposed ? CHUNK_AT(depth) : (ushort8)(EACH_LANE(COLUMN)));
#endif
}
INLINE B load_b(Shared operand, bool transposed, uint first, uint depth) {
  return as_int8(load_16(operand, transposed, first + item() % 16, depth));
}

#if STORAGE_F16
#define multiply_add intel_sub_group_f16_f16_matrix_mad_k16
#else
#define multiply_add intel_sub_group_bf16_bf16_matrix_mad_k16
#endif

#if !EMULATED
// Some versions of the compiler have the function and do not declare it.
D __attribute__((overloadable)) multiply_add(A a, B b, D d);
#undef TILE_KERNEL
#define TILE_KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1), intel_reqd_sub_group_size(WAVE))) void
#endif
