// Attention's products by mma.sync, or its emulation. Each warp works alone, a block at a time.

INLINE Shared chunk_place(Shared tile, uint row, uint chunk) { return tile + row * ROW_BYTES + chunk * 16; }

INLINE void compare(Shared memory, float8* blocks, const uint4* own, Shared tile, uint first, uint tokens) {
  FOR_BLOCKS(b, tokens) {
    blocks[b] = 0;
    UNROLLED for (uint d = 0; d < DEPTH_BLOCKS; ++d) {
      blocks[b] = multiply_block(memory, blocks[b], own[d], chunk_place(tile, first + b * 16, d * 2), true);
    }
  }
}

INLINE void accumulate(Shared memory, float8* sums, const float8* weights, Shared tile, uint first, uint tokens) {
  FOR_BLOCKS(b, tokens) {
    const uint4 packed = pack_chunk(weights[b]);
    UNROLLED for (uint d = 0; d < DEPTH_BLOCKS; ++d) {
      sums[d] = multiply_block(memory, sums[d], packed, chunk_place(tile, first + b * 16, d * 2), false);
    }
  }
}

INLINE void await_blocks(float8* blocks, uint columns) {}
INLINE void publish_loads(void) {}
