// Many products of small matrices, as in attention with a mask or a bias: c[ROWS][COLUMNS] = a b, where an operand
// under FLIP_* lies as its transpose. A work-group makes 64 x 64 results, and each of its warps 16 rows of them.
// Matrices pass through local memory in squares of 64, as they lie.
#define ITEMS 128
#define SIDE 64
#define ROW_BYTES (SIDE * 2 + 16)  // the padding spreads rows over the banks
#define SQUARE_BYTES (SIDE * ROW_BYTES)
#define USED_BYTES (2 * SQUARE_BYTES)
#include "matrix/blocks.cl"

#define SQUARES(size) (((size) + SIDE - 1) / SIDE)
#define BLOCKS(size) ((size) < SIDE ? ((size) + 15) / 16 : SIDE / 16)  // in a square
#define VALUES_AT_ONCE(width) ((width) % 8 == 0 ? 8 : (width) % 2 == 0 ? 2 : 1)

// Runs `move` for each run of values that the item takes in the square of a matrix[height][width] at (top, left).
#define FOR_OWN_VALUES(move)                                                                          \
  const uint count = VALUES_AT_ONCE(width), items_in_row = (width <= SIDE / 2 ? SIDE / 2 : SIDE) / count; \
  const uint column = item() % items_in_row * count;                                                  \
  UNROLLED for (uint first = 0; first < BLOCKS(height) * 16; first += ITEMS / items_in_row) {         \
    const uint row = first + item() / items_in_row, at = (top + row) * width + left + column;         \
    const bool inside = top + row < height && left + column < width;                                  \
    const Shared place = square + row * ROW_BYTES + column * 2;                                       \
    move                                                                                              \
  }

// What lies outside the matrix is zero.
INLINE void load_square(Shared square, __global const ushort* matrix, uint height, uint width, uint top, uint left) {
  FOR_OWN_VALUES({
    __global const ushort* from = matrix + (inside ? at : 0);
    if (count == 8) copy_chunk(place, from, inside, false);
    if (count == 2) copy_values(place, from, inside, 2);
    if (count == 1) *(__local ushort*)place = *from & (inside ? ~0 : 0);
  })
}

INLINE void store_square(Shared square, __global ushort* matrix, uint height, uint width, uint top, uint left) {
  FOR_OWN_VALUES({
    if (inside && count == 8) *(__global uint4*)(matrix + at) = *(__local uint4*)place;
    if (inside && count == 2) *(__global uint*)(matrix + at) = *(__local uint*)place;
    if (inside && count == 1) matrix[at] = *(__local ushort*)place;
  })
}

// Where pair i of the item's part of a block lies, among the warp's rows.
INLINE uint pair_row(uint i) { return item() / 32 * 16 + i % 2 * 8 + lane() / 4; }
INLINE uint pair_column(uint block, uint i) { return block * 16 + i / 2 * 8 + lane() % 4 * 2; }

INLINE uint pair_of_a(Shared square, uint block, uint i) {
  if (!FLIP_A) return *(__local uint*)(square + pair_row(i) * ROW_BYTES + pair_column(block, i) * 2);
  __local const ushort* low = (__local const ushort*)(square + pair_column(block, i) * ROW_BYTES) + pair_row(i);
  return low[0] | (uint)low[ROW_BYTES / 2] << 16;
}

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void multiply_matrices(__global const ushort* restrict a,
                                                                                 __global const ushort* restrict b,
                                                                                 __global ushort* restrict c) {
  DECLARE_MEMORY;
  const uint group = get_group_id(0), top = group / SQUARES(COLUMNS) % SQUARES(ROWS) * SIDE;
  const uint left = group % SQUARES(COLUMNS) * SIDE;
  const size_t product = group / (SQUARES(ROWS) * SQUARES(COLUMNS));
  a += product * (ROWS * DEPTH), b += product * (DEPTH * COLUMNS), c += product * (ROWS * COLUMNS);
  const Shared of_b = memory + SQUARE_BYTES;
  float8 sums[BLOCKS(COLUMNS)];
  UNROLLED for (uint block = 0; block < BLOCKS(COLUMNS); ++block) sums[block] = 0;
  _Pragma("unroll 1") for (uint done = 0; done < DEPTH; done += SIDE) {
    if (FLIP_A) load_square(memory, a, DEPTH, ROWS, done, top);
    if (!FLIP_A) load_square(memory, a, ROWS, DEPTH, top, done);
    if (FLIP_B) load_square(of_b, b, COLUMNS, DEPTH, left, done);
    if (!FLIP_B) load_square(of_b, b, DEPTH, COLUMNS, done, left);
    COMMIT_COPIES();
    AWAIT_COPIES(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (uint d = 0; d < BLOCKS(DEPTH); ++d) {
      const uint4 own = (uint4)(pair_of_a(memory, d, 0), pair_of_a(memory, d, 1), pair_of_a(memory, d, 2),
                                pair_of_a(memory, d, 3));
      UNROLLED for (uint block = 0; block < BLOCKS(COLUMNS); ++block) {
        const uint corner = FLIP_B ? block * 16 * ROW_BYTES + d * 32 : d * 16 * ROW_BYTES + block * 32;
        sums[block] = multiply_block(memory, sums[block], own, of_b + corner, FLIP_B);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  UNROLLED for (uint block = 0; block < BLOCKS(COLUMNS); ++block) {
    const uint4 packed = pack_chunk(sums[block]);
    const uint pairs[4] = {packed.x, packed.y, packed.z, packed.w};
    UNROLLED for (uint i = 0; i < 4; ++i) {
      *(__local uint*)(memory + pair_row(i) * ROW_BYTES + pair_column(block, i) * 2) = pairs[i];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  store_square(memory, c, ROWS, COLUMNS, top, left);
}
