// The weight gradient: (taps * run) x pixels times pixels x columns, into the splits that unpack_gradient adds up.
// A work-item takes a part of the run at every tap, a few panels, and one split's pixels. For each chunk of those it
// packs dy privately; for each tap it then lists the pixels that miss the padding, so no zero is multiplied.
#include "cpu/axis.cl"
#include "cpu/tile.cl"

// Fewer rows still fill the multipliers, and with these any even run is covered exactly.
#define SHORT_TILE_ROWS 4

typedef struct {
  int count;
  struct {
    uint x, dy;  // offsets in the source and in a panel of packed dy
  } pixels[GRADIENT_CHUNK];
} TapPixels;

// `packed` is [panel][GRADIENT_CHUNK][PANEL].
APART void pack_dy(global const float* dy, int pixels, int channels, int width, vec* packed) {
  const uint vectors = ceil_div(width, PANEL) * VECTORS;
  for (int pixel = 0; pixel < pixels; ++pixel, dy += channels) {
    for (uint v = 0; v < vectors; ++v)
      packed[(v / VECTORS * GRADIENT_CHUNK + pixel) * VECTORS + v % VECTORS] = load(dy + v * WIDTH, width - (int)v * WIDTH);
  }
}

APART void list_pixels(const Axis* y, const Axis* x, int pitch, const Corner* corners, int pixels, int r, int s,
                        TapPixels* list) {
  const int offset = tap_offset(y, x, pitch, r, s);
  int count = 0;
  for (int pixel = 0; pixel < pixels; ++pixel) {
    list->pixels[count].x = corners[pixel].offset + offset;
    list->pixels[count].dy = pixel * VECTORS;
    count += tap_is_inside(y, x, corners[pixel], r, s);
  }
  list->count = count;
}

// Only `live` of the tile's `height` rows exist. The first chunk is `fresh`: it starts the sums.
INLINE void gradient_tile(const TapPixels* list, global const float* source, const vec* panel, int height, int live,
                          bool fresh, global vec* sums) {
  global const float* rows[TILE_ROWS];
  UNROLL for (int i = 0; i < TILE_ROWS; ++i) rows[i] = source + min(i, live - 1);
  Tile tile;
  EACH_SUM(TILE_ROWS) tile.sums[i][j] = 0;
  for (int k = 0; k < list->count; ++k) TILE_STEP(tile, height, rows, list->pixels[k].x, panel + list->pixels[k].dy);
  EACH_SUM(min(height, live)) sums[i * VECTORS + j] = fresh ? tile.sums[i][j] : sums[i * VECTORS + j] + tile.sums[i][j];
}

APART void gradient_rows(const TapPixels* list, global const float* source, const vec* panel, int rows, bool fresh,
                          global vec* sums) {
  while (rows > 0) {
    const bool is_short = rows <= SHORT_TILE_ROWS || rows == 2 * SHORT_TILE_ROWS;
    const int height = is_short ? SHORT_TILE_ROWS : TILE_ROWS;
    if (is_short)
      gradient_tile(list, source, panel, SHORT_TILE_ROWS, rows, fresh, sums);
    else
      gradient_tile(list, source, panel, TILE_ROWS, rows, fresh, sums);
    source += height;
    sums += height * VECTORS;
    rows -= height;
  }
}

APART void gradient_depthwise(const TapPixels* list, global const float* source, const vec* panel, int width,
                               bool fresh, global vec* sums) {
  vec sum[VECTORS];
  UNROLL for (int j = 0; j < VECTORS; ++j) sum[j] = 0;
  for (int k = 0; k < list->count; ++k) {
    UNROLL for (int j = 0; j < VECTORS; ++j)
      sum[j] += load(source + list->pixels[k].x + j * WIDTH, width - j * WIDTH) * panel[list->pixels[k].dy + j];
  }
  UNROLL for (int j = 0; j < VECTORS; ++j) sums[j] = fresh ? sum[j] : sums[j] + sum[j];
}

APART void gradient_bias(const vec* panel, int pixels, bool fresh, global vec* sums) {
  vec sum[VECTORS];
  UNROLL for (int j = 0; j < VECTORS; ++j) sum[j] = 0;
  for (int pixel = 0; pixel < pixels; ++pixel) UNROLL for (int j = 0; j < VECTORS; ++j) sum[j] += panel[pixel * VECTORS + j];
  UNROLL for (int j = 0; j < VECTORS; ++j) sums[j] = fresh ? sum[j] : sums[j] + sum[j];
}

// Grid: groups * blocks of panels, parts of the run, splits. A group has `columns` of dy's `channels`.
CPU_KERNEL void weight_gradient(global const StepState* state, global const float* source, global const float* dy,
                            global vec* splits, AXIS_PARAMETERS(y), AXIS_PARAMETERS(x), int pitch, int run,
                            int channels, int columns, int depthwise, int part_rows, int split_pixels) {
  const Axis y = AXIS(y), x = AXIS(x);
  const int group_panels = ceil_div(columns, PANEL), group_blocks = ceil_div(columns, GRADIENT_COLUMNS);
  const int group = (int)get_group_id(0) / group_blocks;
  const int first_column = (int)get_group_id(0) % group_blocks * GRADIENT_COLUMNS;
  const int width = min(GRADIENT_COLUMNS, columns - first_column);
  const int first_row = get_group_id(1) * part_rows, rows = min(part_rows, run - first_row);
  const int begin = get_group_id(2) * split_pixels;
  const int end = begin + min(split_pixels, state->live * y.count * x.count - begin);
  const size_t depth = y.taps * x.taps * run, panel_size = (depth + 1) * VECTORS;
  splits += ((get_group_id(2) * (channels / columns) + group) * group_panels + first_column / PANEL) * panel_size;
  source += depthwise ? first_column : group * run + first_row;
  dy += group * columns + first_column;

  vec packed[GRADIENT_CHUNK * GRADIENT_COLUMNS / WIDTH];
  Corner corners[GRADIENT_CHUNK];
  TapPixels list;
  Cursor place = cursor_at(begin, y.count, x.count);
  for (int first = begin; first < end; first += GRADIENT_CHUNK) {
    const int pixels = min(GRADIENT_CHUNK, end - first);
    const bool fresh = first == begin;
    pack_dy(dy + (size_t)first * channels, pixels, channels, width, packed);
    for (int pixel = 0; pixel < pixels; ++pixel, advance(&place))
      corners[pixel] = corner_of(&y, &x, pitch, place.sample, place.y, place.x);
    for (int tap = 0; tap < y.taps * x.taps; ++tap) {
      list_pixels(&y, &x, pitch, corners, pixels, tap / x.taps, tap % x.taps, &list);
      for (int p = 0; p * PANEL < width; ++p) {
        const vec* panel = packed + p * GRADIENT_CHUNK * VECTORS;
        global vec* sums = splits + p * panel_size;
        if (tap == 0 && first_row == 0) gradient_bias(panel, pixels, fresh, sums + depth * VECTORS);
        sums += (tap * run + first_row) * VECTORS;
        if (depthwise)
          gradient_depthwise(&list, source + p * PANEL, panel, width - p * PANEL, fresh, sums);
        else
          gradient_rows(&list, source, panel, rows, fresh, sums);
      }
    }
  }
}
