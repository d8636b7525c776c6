// The operands of the forward pass and of the data gradient. Both gather a window of a source image for each pixel of
// a result image: rows are result pixels, columns are result channels, and the depth is (tap, channel of the band).
//
// A strided data gradient is STRIDE_H x STRIDE_W phases. A phase is the result pixels (i * STRIDE_H + y,
// j * STRIDE_W + x), which all meet the same taps, so no product is wasted on zeros.
// Under POOLED, each four rows are one window of a 2x2 pool.
// Under PATCHES, a tile's rows are a patch of one image, 16 pixels wide. Patches may reach past its edges.
#include "matrix/patch.cl"

#if BACKWARD
#define SOURCE_H OUT_H
#define SOURCE_W OUT_W
#define SOURCE_C OUT_C
#define RESULT_H IN_H
#define RESULT_W IN_W
#define RESULT_C IN_C
#define PHASES_H STRIDE_H
#define PHASES_W STRIDE_W
#define TAP_STEP_H (-DILATION_H)
#define TAP_STEP_W (-DILATION_W)
#else
#define SOURCE_H IN_H
#define SOURCE_W IN_W
#define SOURCE_C IN_C
#define RESULT_H OUT_H
#define RESULT_W OUT_W
#define RESULT_C OUT_C
#define PHASES_H 1
#define PHASES_W 1
#define TAP_STEP_H DILATION_H
#define TAP_STEP_W DILATION_W
#endif

#define PHASES (PHASES_H * PHASES_W)
#define PATCH_H (PATCHES ? ROWS / 16 : 1)
#define PATCH_W (PATCHES ? 16 : 1)
#define WANTED_H (POOLED ? RESULT_H / 2 * 2 : (RESULT_H + PHASES_H - 1) / PHASES_H)
#define WANTED_W (POOLED ? RESULT_W / 2 * 2 : (RESULT_W + PHASES_W - 1) / PHASES_W)
#define GRID_H ((WANTED_H + PATCH_H - 1) / PATCH_H * PATCH_H)
#define GRID_W ((WANTED_W + PATCH_W - 1) / PATCH_W * PATCH_W)
#define GRID_ROWS (SAMPLES * GRID_H * GRID_W)
#define ROW_TILES ((GRID_ROWS + ROWS - 1) / ROWS)
#define COLUMN_TILES ((RESULT_C + COLUMNS - 1) / COLUMNS)
#define MOST_TAPS_H ((WINDOW_H + PHASES_H - 1) / PHASES_H)
#define MOST_TAPS_W ((WINDOW_W + PHASES_W - 1) / PHASES_W)

INLINE uint tile_column(void) { return (uint)get_group_id(0) % COLUMN_TILES * COLUMNS; }

// The window's taps first_r + r * PHASES_H (likewise s) meet source row origin_y + r * TAP_STEP_H of grid row 0.
typedef struct {
  int first_r, first_s, taps_h, taps_w, origin_y, origin_x, steps;
} Phase;

INLINE Phase phase_at(uint index) {
  Phase phase = {0, 0, WINDOW_H, WINDOW_W, -PAD_TOP, -PAD_LEFT};
  if (BACKWARD) {
    const uint y = index / PHASES_W % PHASES_H + PAD_TOP, x = index % PHASES_W + PAD_LEFT;
    phase.first_r = y % PHASES_H, phase.origin_y = y / PHASES_H;
    phase.first_s = x % PHASES_W, phase.origin_x = x / PHASES_W;
    phase.taps_h = (uint)(WINDOW_H - phase.first_r + PHASES_H - 1) / PHASES_H;
    phase.taps_w = (uint)(WINDOW_W - phase.first_s + PHASES_W - 1) / PHASES_W;
  }
  // A phase that meets no tap still takes one step, of zeros, which keeps the ring of stages regular.
  phase.steps = max(1u, (uint)(phase.taps_h * phase.taps_w * BAND + DEPTH - 1) / DEPTH);
  return phase;
}

#if PATCHES

INLINE uint y_in_patch(uint row) { return POOLED ? row / 32 * 2 + row / 2 % 2 : row / 16; }
INLINE uint x_in_patch(uint row) { return POOLED ? row / 4 % 8 * 2 + row % 2 : row % 16; }
INLINE Patch patch_of_tile(uint tile) { return patch_at(tile, GRID_H, GRID_W, PATCH_H); }

// The result pixel of a tile's row, or -1. Under POOLED it is the pool's.
INLINE int result_pixel(uint tile, uint row, uint phase) {
  const Patch patch = patch_of_tile(tile);
  const uint y = patch.top + y_in_patch(row), x = patch.left + x_in_patch(row), side = POOLED ? 2 : 1;
  const bool inside = (GRID_H == WANTED_H || y < WANTED_H) & (GRID_W == WANTED_W || x < WANTED_W);
  return inside ? (patch.sample * (RESULT_H / side) + y / side) * (RESULT_W / side) + x / side : -1;
}

#define WHOLE_TILES (GRID_H == WANTED_H && GRID_W == WANTED_W)

#else

INLINE uint grid_y(uint row) { return POOLED ? row / (2 * GRID_W) * 2 % GRID_H + row / 2 % 2 : row / GRID_W % GRID_H; }
INLINE uint grid_x(uint row) { return POOLED ? row / 4 * 2 % GRID_W + row % 2 : row % GRID_W; }

INLINE int result_pixel(uint tile, uint row, uint phase) {
  row += tile * ROWS;
  if (PHASES == 1) return GRID_ROWS % ROWS == 0 || row < GRID_ROWS ? row / (POOLED ? 4 : 1) : -1;
  const uint y = grid_y(row) * PHASES_H + phase / PHASES_W, x = grid_x(row) * PHASES_W + phase % PHASES_W;
  return row < GRID_ROWS && y < RESULT_H && x < RESULT_W ? (row / (GRID_H * GRID_W) * RESULT_H + y) * RESULT_W + x : -1;
}

#define WHOLE_TILES (PHASES == 1 && GRID_ROWS % ROWS == 0)

#endif

// Where tiles are whole, the compiler sees that every row is.
INLINE bool is_result(int pixel) { return WHOLE_TILES || pixel >= 0; }

// `inside` tells which taps of a window meet the source. At 0, none does.
#if MOST_TAPS_H > 16 || MOST_TAPS_W > 16

#define FAR_OUTSIDE 0x8000  // beyond the reach of any window that tile.cpp allows

// The place of tap (0, 0), from a corner far outside.
INLINE uint taps_inside(int y, int x) { return (uint)(y + FAR_OUTSIDE) | (uint)(x + FAR_OUTSIDE) << 16; }

INLINE bool has_tap(uint inside, uint r, uint s) {
  return ((inside & 0xffff) - FAR_OUTSIDE + r * TAP_STEP_H < SOURCE_H) &
         ((inside >> 16) - FAR_OUTSIDE + s * TAP_STEP_W < SOURCE_W);
}

#else

// Bit r: tap row r is inside the source, if tap (0, 0) is at (y, x). Bit 16 + s: likewise for tap column s.
INLINE uint taps_inside(int y, int x) {
  uint inside = 0;
  UNROLLED for (int r = 0; r < MOST_TAPS_H; ++r) inside |= (uint)((uint)(y + r * TAP_STEP_H) < SOURCE_H) << r;
  UNROLLED for (int s = 0; s < MOST_TAPS_W; ++s) inside |= (uint)((uint)(x + s * TAP_STEP_W) < SOURCE_W) << (16 + s);
  return inside;
}

INLINE bool has_tap(uint inside, uint r, uint s) {
  const uint needed = 1u << r | 0x10000u << s;
  return (inside & needed) == needed;
}

#endif

typedef struct {
  int r, s, channel;
  bool valid;
} Depth;

#if SLABS && !NARROW

// A step is one tap of 64 channels, and those past the last count as zeros.
typedef struct {
  uint tap, channel_block;
} Step;

INLINE Depth depth_at(const Phase phase, Step step, uint within) {
  const uint channel = step.channel_block * DEPTH + within;
  return (Depth){step.tap / WINDOW_W, step.tap % WINDOW_W, channel, BAND % DEPTH == 0 || channel < BAND};
}

#else

typedef uint Step;

INLINE Depth depth_at(const Phase phase, Step step, uint within) {
  uint tap, channel;
  if (BAND % DEPTH != 0) {
    tap = (step * DEPTH + within) / BAND, channel = (step * DEPTH + within) % BAND;
  } else if (PHASES == 1) {
    // Taps change fastest, so that neighbouring steps read the same cache lines.
    tap = step % (WINDOW_H * WINDOW_W), channel = step / (WINDOW_H * WINDOW_W) * DEPTH + within;
  } else {
    tap = step * DEPTH / BAND, channel = step * DEPTH % BAND + within;
  }
  // A phase has one of two widths, and division by a constant is cheap.
  const uint r = phase.taps_w == MOST_TAPS_W ? tap / MOST_TAPS_W : tap / max(MOST_TAPS_W - 1, 1);
  const bool whole_steps = BAND % DEPTH == 0 && PHASES == 1;
  return (Depth){r, tap - r * phase.taps_w, channel, whole_steps || tap < phase.taps_h * phase.taps_w};
}

#endif

INLINE Source weight_source(const Phase phase, uint column, const Depth depth) {
  const int tap = (phase.first_r + depth.r * PHASES_H) * WINDOW_W + phase.first_s + depth.s * PHASES_W;
  if (BANDED) return (Source){(column * WINDOW_H * WINDOW_W + tap) * BAND + depth.channel, depth.valid};
  const int filter = BACKWARD ? depth.channel : column, channel = BACKWARD ? column : depth.channel;
  return (Source){(filter * WINDOW_H * WINDOW_W + tap) * IN_C + channel,
                  depth.valid && (RESULT_C % COLUMNS == 0 || column < RESULT_C)};
}

INLINE void load_weights(Shared to, __global const ushort* weight, const Phase phase, Step step, uint first_column) {
#if B_TRANSPOSED
  UNROLLED for (int pass = 0; pass < PASSES(DEPTH); ++pass) {
    const Depth depth = depth_at(phase, step, own_line(pass));
    UNROLLED for (int panel = 0; panel < B_PANELS; ++panel) {
      const uint column = panel * 64 + own_chunk() * 8;
      if (!has_line(pass, DEPTH) || column >= COLUMNS) continue;
      LOAD_CHUNK(own_place(to + panel * PANEL_BYTES, pass), weight, IN_C, false,
                 weight_source(phase, first_column + column + lane, depth))
    }
  }
#else
  const uint first_line = first_column / (COLUMNS / PRODUCT_COLUMNS);
  UNROLLED for (int pass = 0; pass < PASSES(PRODUCT_COLUMNS); ++pass) {
    if (!has_line(pass, PRODUCT_COLUMNS)) continue;
    LOAD_CHUNK(own_place(to, pass), weight, IN_C, false,
               weight_source(phase, first_line + own_line(pass), depth_at(phase, step, own_chunk() * 8 + lane)))
  }
#endif
}
