// A block is 16 x 16 values spread over a warp, as a float8 or, packed, a uint4. With r = lane / 4, c = lane % 4 * 2:
//   .s01  row r, columns c and c + 1      .s45  row r, columns c + 8 and c + 9
//   .s23  row r + 8, the same columns     .s67  row r + 8, the same columns
// That is mma.sync's order both for its sums and for its first operand, so one product's result feeds the next.
// The includer defines ITEMS, the ROW_BYTES of its tiles in local memory, and the USED_BYTES there.
#include "matrix/hardware.cl"

#define DECLARE_MEMORY \
  __local uchar memory[USED_BYTES + EMULATED * ITEMS * 16] __attribute__((aligned(WGMMA ? 1024 : 128)))

INLINE uint item(void) { return get_local_id(0); }
INLINE uint lane(void) { return item() % 32; }

// `multiply_block` adds a * b to `sums`. b starts at `corner` of a tile, and is the block there or else its transpose.
// `from_neighbour` gives the value of the item whose index differs in the bits of `distance`.
#if EMULATED

INLINE __local uint4* post(Shared memory, uint4 value) {
  __local uint4* posted = (__local uint4*)(memory + USED_BYTES);
  barrier(CLK_LOCAL_MEM_FENCE);
  posted[item()] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  return posted;
}

INLINE float2 from_neighbour(Shared memory, float2 value, uint distance) {
  return as_float2(post(memory, as_uint2(value).xyxy)[item() ^ distance].xy);
}

INLINE float8 multiply_block(Shared memory, float8 sums, uint4 a, Shared corner, bool transposed) {
  __local const ushort* of_row = (__local const ushort*)(post(memory, a) + item() / 4 * 4);
  float products[8];
  UNROLLED for (uint i = 0; i < 8; ++i) {
    const uint column = i / 4 * 8 + lane() % 4 * 2 + i % 2;
    products[i] = 0;
    UNROLLED for (uint k = 0; k < 16; ++k) {
      const Shared b = corner + (transposed ? column * ROW_BYTES + k * 2 : k * ROW_BYTES + column * 2);
      products[i] += to_real(of_row[k % 8 / 2 * 8 + k / 8 * 4 + (i & 2) + k % 2]) * to_real(*(__local ushort*)b);
    }
  }
  return sums + vload8(0, products);
}

#else

INLINE float2 from_neighbour(Shared memory, float2 value, uint distance) {
  return (float2)(shuffle_xor(value.x, distance), shuffle_xor(value.y, distance));
}

INLINE float8 multiply_block(Shared memory, float8 sums, uint4 a, Shared corner, bool transposed) {
  const uint row = transposed ? lane() / 16 * 8 + lane() % 8 : lane() % 16;
  const uint chunk = transposed ? lane() / 8 % 2 : lane() / 16;
  const uint4 b = load_matrices(corner + row * ROW_BYTES + chunk * 16, !transposed);
#define SUM(i) sums.s##i
  float each[8] = {EACH_LANE(SUM)};
  multiply_16x8x16(each, a, b.lo);
  multiply_16x8x16(each + 4, a, b.hi);
  return (float8)(each[0], each[1], each[2], each[3], each[4], each[5], each[6], each[7]);
}

#endif
