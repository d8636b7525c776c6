// The weight gradient: (taps * run) x pixels times pixels x columns, into the splits that unpack_gradient adds up.
// A work-item takes a part of the run at every tap, a few panels, and one split's pixels. For each chunk of those it
// packs dy privately; for each tap it then lists the pixels that miss the padding, so no zero is multiplied,
// and packs the source at those.
#include "cpu/axis.cl"
#include "cpu/tile.cl"

typedef struct {
  int count;
  struct {
    uint x, dy;  // offsets in the source and in a panel of packed dy
  } pixels[GRADIENT_CHUNK];
} TapPixels;

#define PACK_AHEAD 4  // pixels

INLINE void fetch_channels(global const storage* first, int count) {
  for (int c = 0; c < count; c += LINE) FETCH(first + c);
}

// `packed` is [panel][GRADIENT_CHUNK][PANEL].
APART void pack_dy(global const storage* dy, int pixels, int channels, int width, vec* packed) {
  const uint vectors = ceil_div(width, PANEL) * VECTORS;
  for (int pixel = 0; pixel < pixels; ++pixel, dy += channels) {
    fetch_channels(dy + PACK_AHEAD * (size_t)channels, width);
    for (uint v = 0; v < vectors; ++v)
      packed[(v / VECTORS * GRADIENT_CHUNK + pixel) * VECTORS + v % VECTORS] =
          load_storage(dy + v * WIDTH, width - (int)v * WIDTH);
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

// Read in place, a tile's pixels would lie a line or a page apart and crowd into a few of the cache's sets.
// `packed` is [tile][pixel][TILE_ROWS], and the spare line keeps its own tiles in different sets.
#define PACKED_TILE (GRADIENT_CHUNK * TILE_ROWS + LINE)
#define PACKED_TILES (GRADIENT_ROWS / TILE_ROWS + 1)

// Rows past the live ones repeat the first, and their sums are dropped.
INLINE void pack_tile(global const storage* from, int live, float* to) {
  float values[TILE_ROWS];
  UNROLL for (int i = 0; i < TILE_ROWS; ++i) values[i] = to_real(from[i < live ? i : 0]);
  UNROLL for (int i = 0; i < TILE_ROWS; ++i) to[i] = values[i];
}

APART void pack_source(const TapPixels* list, global const storage* source, int rows, float* packed) {
  const int count = list->count;
  for (int k = 0; k < count; ++k) {
    fetch_channels(source + list->pixels[min(k + PACK_AHEAD, count - 1)].x, rows);
    global const storage* from = source + list->pixels[k].x;
    float* to = packed + k * TILE_ROWS;
    int left = rows;
    for (; left > 2 * SHORT_TILE_ROWS; left -= TILE_ROWS, from += TILE_ROWS, to += PACKED_TILE)
      pack_tile(from, TILE_ROWS, to);
    for (; left > 0; from += tile_height(left), left -= tile_height(left), to += PACKED_TILE) pack_tile(from, left, to);
  }
}

// Only `live` of the tile's `height` rows exist.
INLINE void gradient_tile(const TapPixels* list, const float* x, const vec* panel, int height, int live, int vectors,
                          bool fresh, global vec* sums) {
  Tile tile;
  EACH_SUM(TILE_ROWS) tile.sums[i][j] = 0;
  for (int k = 0; k < list->count; ++k, x += TILE_ROWS) {
    const vec* dy = panel + list->pixels[k].dy;
    EACH_SUM(height) if (j < vectors) tile.sums[i][j] += x[i] * dy[j];
  }
  add_tile(&tile, height, live, fresh, sums);
}

APART void gradient_rows(const TapPixels* list, const float* x, const vec* panel, int rows, int columns, bool fresh,
                         global vec* sums) {
  for (int left = rows, height; left > 0; left -= height, x += PACKED_TILE, sums += height * VECTORS) {
    height = tile_height(left);
    if (is_half_empty(columns))
      gradient_tile(list, x, panel, TILE_ROWS, min(height, left), HALF_VECTORS, fresh, sums);
    else if (height == TILE_ROWS)
      gradient_tile(list, x, panel, TILE_ROWS, TILE_ROWS, VECTORS, fresh, sums);
    else
      gradient_tile(list, x, panel, SHORT_TILE_ROWS, left, VECTORS, fresh, sums);
  }
}

// Fetches a line at each pixel of `next` on the way.
APART void gradient_depthwise(const TapPixels* list, global const storage* source, const vec* panel, int width,
                              bool fresh, global vec* sums, global const storage* next, int channels) {
  vec sum[VECTORS];
  UNROLL for (int j = 0; j < VECTORS; ++j) sum[j] = 0;
  for (int k = 0; k < list->count; ++k, next += channels) {
    FETCH(next);
    DEPTHWISE_STEP(sum, source + list->pixels[k].x, panel + list->pixels[k].dy, width);
  }
  UNROLL for (int j = 0; j < VECTORS; ++j) sums[j] = fresh ? sum[j] : sums[j] + sum[j];
}

APART void gradient_bias(const vec* panel, int pixels, bool fresh, global vec* sums) {
  vec sum[VECTORS];
  UNROLL for (int j = 0; j < VECTORS; ++j) sum[j] = 0;
  for (int pixel = 0; pixel < pixels; ++pixel)
    UNROLL for (int j = 0; j < VECTORS; ++j) sum[j] += panel[pixel * VECTORS + j];
  UNROLL for (int j = 0; j < VECTORS; ++j) sums[j] = fresh ? sum[j] : sums[j] + sum[j];
}

// Grid: groups * blocks of panels, parts of the run, splits. A group has `columns` of dy's `channels`.
CPU_KERNEL void weight_gradient(global const StepState* state, global const storage* source, global const storage* dy,
                                global vec* splits, AXIS_PARAMETERS(y), AXIS_PARAMETERS(x), int pitch, int run,
                                int channels, int columns, int depthwise, int part_rows, int block_columns,
                                int split_pixels) {
  const Axis y = AXIS(y), x = AXIS(x);
  const int group_panels = ceil_div(columns, PANEL), group_blocks = ceil_div(columns, block_columns);
  const int group = (int)get_group_id(0) / group_blocks;
  const int first_column = (int)get_group_id(0) % group_blocks * block_columns;
  const int width = min(block_columns, columns - first_column);
  const int first_row = get_group_id(1) * part_rows, rows = min(part_rows, run - first_row);
  const int begin = get_group_id(2) * split_pixels;
  const int end = begin + min(split_pixels, state->live * y.count * x.count - begin);
  const size_t depth = y.taps * x.taps * run, panel_size = (depth + 1) * VECTORS;
  splits += ((get_group_id(2) * (channels / columns) + group) * group_panels + first_column / PANEL) * panel_size;
  source += depthwise ? first_column : group * run + first_row;
  dy += group * columns + first_column;

  vec packed[GRADIENT_CHUNK * MOST_COLUMNS / WIDTH];
  float packed_source[PACKED_TILES * PACKED_TILE];
  Corner corners[GRADIENT_CHUNK];
  TapPixels list;
  Cursor place = cursor_at(begin, y.count, x.count);
  for (int first = begin; first < end; first += GRADIENT_CHUNK) {
    const int pixels = min(GRADIENT_CHUNK, end - first);
    const bool fresh = first == begin;
    global const storage* next_dy = dy + (size_t)(first + pixels) * channels;
    pack_dy(dy + (size_t)first * channels, pixels, channels, width, packed);
    for (int pixel = 0; pixel < pixels; ++pixel, advance(&place))
      corners[pixel] = corner_of(&y, &x, pitch, place.sample, place.y, place.x);
    global const storage* next_source =
        source + (corners[pixels - 1].offset + tap_offset(&y, &x, pitch, y.taps - 1, 0));
    for (int tap = 0; tap < y.taps * x.taps; ++tap) {
      list_pixels(&y, &x, pitch, corners, pixels, tap / x.taps, tap % x.taps, &list);
      if (!depthwise) pack_source(&list, source, rows, packed_source);
      for (int p = 0; p * PANEL < width; ++p) {
        const vec* panel = packed + p * GRADIENT_CHUNK * VECTORS;
        global vec* sums = splits + p * panel_size;
        if (tap == 0 && first_row == 0) gradient_bias(panel, pixels, fresh, sums + depth * VECTORS);
        sums += (tap * run + first_row) * VECTORS;
        if (depthwise)
          gradient_depthwise(&list, source + p * PANEL, panel, width - p * PANEL, fresh, sums,
                             (tap % 2 == 0 ? next_dy : next_source) + p * PANEL, channels);
        else
          gradient_rows(&list, packed_source, panel, rows, width - p * PANEL, fresh, sums);
      }
    }
  }
}
