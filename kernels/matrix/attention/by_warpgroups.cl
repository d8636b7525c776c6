// Attention's products by wgmma, for a depth of up to 64. A token is one line, which four warps read together.
// The instruction's registers hold a row of blocks, each in the order of blocks.cl.
#include "matrix/lines.cl"
#include "matrix/wgmma.cl"

INLINE Shared chunk_place(Shared tile, uint row, uint chunk) { return tile + chunk_offset(row, chunk); }

#define BLOCK_SUMS(use, b) \
  use(v[b][0]), use(v[b][1]), use(v[b][2]), use(v[b][3]), use(v[b][4]), use(v[b][5]), use(v[b][6]), use(v[b][7])
#define SUMS_16(use) BLOCK_SUMS(use, 0)
#define SUMS_32(use) SUMS_16(use), BLOCK_SUMS(use, 1)
#define SUMS_48(use) SUMS_32(use), BLOCK_SUMS(use, 2)
#define SUMS_64(use) SUMS_48(use), BLOCK_SUMS(use, 3)
#define NAMES_16 "%0,%1,%2,%3,%4,%5,%6,%7"
#define NAMES_32 NAMES_16 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define NAMES_48 NAMES_32 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define NAMES_64 NAMES_48 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define PRODUCT(columns, operands, use, flags)                                                     \
  if (blocks * 16 == columns) {                                                                    \
    __asm__ volatile("//HOPPER wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." OPERAND_TYPES \
                     " {" NAMES_##columns "}, " operands ", " flags ";"                            \
                     : SUMS_##columns(use)                                                         \
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b));                            \
  }
// v = a * b, over so many `blocks`. The flags: whether v is added to, the signs of a and b, and whether b is transposed.
#define MULTIPLY(use, flags)                        \
  PRODUCT(16, "{%8,%9,%10,%11}, %12", use, flags)   \
  PRODUCT(32, "{%16,%17,%18,%19}, %20", use, flags) \
  PRODUCT(48, "{%24,%25,%26,%27}, %28", use, flags) \
  PRODUCT(64, "{%32,%33,%34,%35}, %36", use, flags)

// An asm operand cannot be a vector's lane.
typedef float Lanes[8];

INLINE void to_lanes(Lanes* v, const float8* blocks, uint columns) {
#define TO_LANE(i) v[b][i] = blocks[b].s##i
  FOR_BLOCKS(b, columns) EACH_LANE(TO_LANE);
}

INLINE void from_lanes(float8* blocks, Lanes* v, uint columns) {
#define FROM_LANE(i) v[b][i]
  FOR_BLOCKS(b, columns) blocks[b] = (float8)(EACH_LANE(FROM_LANE));
}

// Keeps the compiler from moving work on these values past this point.
INLINE void pin_lanes(Lanes* v, uint columns) {
  FOR_BLOCKS(b, columns) __asm__ volatile("" : BLOCK_SUMS("+f", b)::"memory");
}

INLINE void compare(Shared memory, float8* results, const uint4* own, Shared tile, uint first, uint tokens) {
  const uint blocks = (tokens + 15) / 16;
  Lanes v[4];
  START_PRODUCTS();
  UNROLLED for (uint d = 0; d < DEPTH_BLOCKS; ++d) {
    const uint4 a = own[d];
    const ulong b = describe_operand(tile, false) + first * (LINE_BYTES >> 4) + d * DEPTH_STRIDE(false);
    if (d == 0) {
      MULTIPLY("=f", "0, 1, 1, 0")
    } else {
      MULTIPLY("+f", "1, 1, 1, 0")
    }
  }
  COMMIT_PRODUCTS();
  from_lanes(results, v, tokens);
}

INLINE void accumulate(Shared memory, float8* sums, const float8* weights, Shared tile, uint first, uint tokens) {
  const uint blocks = DEPTH_BLOCKS;
  uint4 packed[TILE / 16];  // all before the first product starts
  FOR_BLOCKS(k, tokens) {
    const uint4 pairs = pack_chunk(weights[k]);
    packed[k] = (uint4)(unhoisted(pairs.x), unhoisted(pairs.y), unhoisted(pairs.z), unhoisted(pairs.w));
  }
  Lanes v[4];
  to_lanes(v, sums, DEPTH);
  pin_lanes(v, DEPTH);
  START_PRODUCTS();
  FOR_BLOCKS(k, tokens) {
    const uint4 a = packed[k];
    const ulong b = describe_operand(tile, true) + (first / 16 + k) * DEPTH_STRIDE(true);
    MULTIPLY("+f", "1, 1, 1, 1")
  }
  COMMIT_PRODUCTS();
  from_lanes(sums, v, DEPTH);
}

INLINE void await_blocks(float8* blocks, uint columns) {
  Lanes v[4];
  to_lanes(v, blocks, columns);
  AWAIT_PRODUCTS(0);
  pin_lanes(v, columns);
  from_lanes(blocks, v, columns);
}
