// AMX's instructions, on eight tile registers of 16 rows of 64 bytes. With EMULATED they are standard OpenCL C.
// A `pitch` counts vectors of 64 bytes.
#ifndef CPU_AMX
#define CPU_AMX
#include "cpu/vector.cl"

#if EMULATED
typedef union {
  uint16 rows[16];
  uint pairs[16][16];
} TileRegister;

INLINE void begin_products(void) {}
INLINE void end_products(void) {}

APART void multiply_registers(TileRegister* c, const TileRegister* a, const TileRegister* b) {
  for (int row = 0; row < 16; ++row) {
    vec sum = as_float16(c->rows[row]);
    for (int k = 0; k < 16; ++k) {
      sum += as_float(a->pairs[row][k] << 16) * as_float16(b->rows[k] << 16);
      sum += as_float(a->pairs[row][k] & 0xffff0000) * as_float16(b->rows[k] & 0xffff0000);
    }
    c->rows[row] = as_uint16(sum);
  }
}

#define DECLARE_TILES TileRegister tiles[8]
#define LOAD_TILE(t, from, pitch) \
  for (int row = 0; row < 16; ++row) tiles[t].rows[row] = as_uint16((from)[row * (pitch)])
#define STORE_TILE(t, to, pitch) \
  for (int row = 0; row < 16; ++row) (to)[row * (pitch)] = as_float16(tiles[t].rows[row])
#define MULTIPLY_TILES(c, a, b) multiply_registers(tiles + c, tiles + a, tiles + b)
#else
// The tiles' shapes belong to the thread, and any of the runtime's threads may take a work-item.
INLINE void begin_products(void) {
  const uint palette = 1, row_bytes = 64 * 0x10001, rows = 16 * 0x1010101;
  const uint16 shapes = (uint16)(palette, 0, 0, 0, (uint4)row_bytes, (uint4)0, rows, rows, 0, 0);
  __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
}

// Or the system would save 8 KiB of tiles whenever the thread sleeps.
INLINE void end_products(void) { __asm__ volatile("tilerelease"); }

#define DECLARE_TILES
#define LOAD_TILE(t, from, pitch) \
  __asm__ volatile("tileloadd (%0,%1), %%tmm" #t : : "r"(from), "r"(64L * (pitch)) : "memory")
#define STORE_TILE(t, to, pitch) \
  __asm__ volatile("tilestored %%tmm" #t ", (%0,%1)" : : "r"(to), "r"(64L * (pitch)) : "memory")
#define MULTIPLY_TILES(c, a, b) __asm__ volatile("tdpbf16ps %tmm" #b ", %tmm" #a ", %tmm" #c)
#endif

#endif
