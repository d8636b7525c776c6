// The weight gradient: (taps * run) x pixels times pixels x columns, into the splits that unpack_gradient adds up.
// A work-item takes a part of the run at every tap, a few panels, and one split's pixels. For each chunk of those it
// packs dy privately; for each tap it then lists the pixels that miss the padding, so no zero is multiplied.
#include "cpu/axis.cl"
#include "cpu/tile.cl"

typedef struct {
  int count;
  struct {
    uint x, dy;  // offsets in the source and in a panel of packed dy
  } pixels[GRADIENT_CHUNK];
} TapPixels;

// `packed` is [panel][GRADIENT_CHUNK][PANEL].
APART void pack_dy(global const storage* dy, int pixels, int channels, int width, vec* packed) {
  const uint vectors = ceil_div(width, PANEL) * VECTORS;
  for (int pixel = 0; pixel < pixels; ++pixel, dy += channels) {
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

// Only `live` of the tile's `height` rows exist. While it multiplies, it fetches the source's next line for each pixel,
// and one line of each row of the next chunk's dy.
INLINE void gradient_tile(const TapPixels* list, global const storage* source, const vec* panel, int height, int live,
                          int vectors, bool fresh, global vec* sums, size_t next_dy, size_t dy_pitch) {
  global const storage* rows[TILE_ROWS];
  aim_at_channels(rows, source, live);
  Tile tile;
  EACH_SUM(TILE_ROWS) tile.sums[i][j] = 0;
  for (int k = 0; k < list->count; ++k, next_dy += dy_pitch) {
    FETCH(source + list->pixels[k].x + 2 * LINE);
    FETCH(next_dy);
    TILE_STEP(tile, height, vectors, rows, list->pixels[k].x, panel + list->pixels[k].dy);
  }
  add_tile(&tile, height, live, fresh, sums);
}

APART void gradient_rows(const TapPixels* list, global const storage* source, const vec* panel, int rows, int columns,
                         bool fresh, global vec* sums, global const storage* next_dy, int channels) {
  for (int row = 0, height; row < rows; row += height) {
    height = is_half_empty(columns) ? TILE_ROWS : tile_height(rows - row);
    const size_t ahead = (size_t)(next_dy + row * PANEL / rows), pitch = channels * sizeof(storage);
    global vec* to = sums + row * VECTORS;
    if (is_half_empty(columns))
      gradient_tile(list, source + row, panel, TILE_ROWS, rows - row, HALF_VECTORS, fresh, to, ahead, pitch);
    else if (height == TILE_ROWS)
      gradient_tile(list, source + row, panel, TILE_ROWS, TILE_ROWS, VECTORS, fresh, to, ahead, pitch);
    else
      gradient_tile(list, source + row, panel, SHORT_TILE_ROWS, rows - row, VECTORS, fresh, to, ahead, pitch);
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
    global const storage* next_dy = dy + (size_t)(first + pixels) * channels;
    pack_dy(dy + (size_t)first * channels, pixels, channels, width, packed);
    for (int pixel = 0; pixel < pixels; ++pixel, advance(&place))
      corners[pixel] = corner_of(&y, &x, pitch, place.sample, place.y, place.x);
    global const storage* next_source =
        source + (corners[pixels - 1].offset + tap_offset(&y, &x, pitch, y.taps - 1, 0));
    for (int tap = 0; tap < y.taps * x.taps; ++tap) {
      list_pixels(&y, &x, pitch, corners, pixels, tap / x.taps, tap % x.taps, &list);
      for (int p = 0; p * PANEL < width; ++p) {
        const vec* panel = packed + p * GRADIENT_CHUNK * VECTORS;
        global vec* sums = splits + p * panel_size;
        if (tap == 0 && first_row == 0) gradient_bias(panel, pixels, fresh, sums + depth * VECTORS);
        sums += (tap * run + first_row) * VECTORS;
        if (depthwise)
          gradient_depthwise(&list, source + p * PANEL, panel, width - p * PANEL, fresh, sums,
                             (tap % 2 == 0 ? next_dy : next_source) + p * PANEL, channels);
        else
          gradient_rows(&list, source, panel, rows, width - p * PANEL, fresh, sums, next_dy + p * PANEL,
                        tap == 0 ? channels : 0);
      }
    }
  }
}
