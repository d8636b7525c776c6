// Winograd's F(4x4, 3x3) on vectors of channels: a 6x6 patch and a 3x3 filter, each turned into 36 positions, give a
// 4x4 tile in 36 products instead of 144. The points are 0, +-NEAR, +-FAR and infinity; these round several times
// less than the usual +-1 and +-2.
//
// A work-item's transformed values lie in its own slot of scratch, which it reuses, so that they stay in the cache.
#ifndef CPU_WINOGRAD_TRANSFORMS
#define CPU_WINOGRAD_TRANSFORMS
#include "cpu/axis.cl"
#include "cpu/tile.cl"

#define POSITIONS 36
#define NEAR 0.625f
#define FAR 1.5f
#define NEAR2 (NEAR * NEAR)
#define FAR2 (FAR * FAR)
#define ZERO_SCALE (1 / (NEAR2 * FAR2))
#define NEAR_SCALE (1 / (2 * NEAR2 * (NEAR2 - FAR2)))
#define FAR_SCALE (1 / (2 * FAR2 * (FAR2 - NEAR2)))

// Each of these is one line of a transform, whose results lie `step` apart. They are macros, as their operands may be
// global or private.
#define PLUS_MINUS(to, step, first, even, point, odd)          \
  {                                                            \
    const vec even_part = even, odd_part = odd;                \
    (to)[(first) * (step)] = even_part + (point)*odd_part;     \
    (to)[(first + 1) * (step)] = even_part - (point)*odd_part; \
  }

#define PATCH_TO_POINTS(d, to, step)                                                \
  {                                                                                 \
    (to)[0] = (d)[4] - (NEAR2 + FAR2) * (d)[2] + (NEAR2 * FAR2) * (d)[0];           \
    PLUS_MINUS(to, step, 1, (d)[4] - FAR2 * (d)[2], NEAR, (d)[3] - FAR2 * (d)[1]);  \
    PLUS_MINUS(to, step, 3, (d)[4] - NEAR2 * (d)[2], FAR, (d)[3] - NEAR2 * (d)[1]); \
    (to)[5 * (step)] = (d)[5] - (NEAR2 + FAR2) * (d)[3] + (NEAR2 * FAR2) * (d)[1];  \
  }

#define FILTER_TO_POINTS(g, to, step)                                                        \
  {                                                                                          \
    (to)[0] = ZERO_SCALE * (g)[0];                                                           \
    PLUS_MINUS(to, step, 1, NEAR_SCALE*((g)[0] + NEAR2 * (g)[2]), NEAR_SCALE* NEAR, (g)[1]); \
    PLUS_MINUS(to, step, 3, FAR_SCALE*((g)[0] + FAR2 * (g)[2]), FAR_SCALE* FAR, (g)[1]);     \
    (to)[5 * (step)] = (g)[2];                                                               \
  }

// The transpose of points_to_tile.
#define TILE_TO_POINTS(y, to, step)                                                  \
  {                                                                                  \
    (to)[0] = (y)[0];                                                                \
    PLUS_MINUS(to, step, 1, (y)[0] + NEAR2 * (y)[2], NEAR, (y)[1] + NEAR2 * (y)[3]); \
    PLUS_MINUS(to, step, 3, (y)[0] + FAR2 * (y)[2], FAR, (y)[1] + FAR2 * (y)[3]);    \
    (to)[5 * (step)] = (y)[3];                                                       \
  }

INLINE void points_to_tile(const vec* m, vec* to, int step) {
  const vec near_sum = m[1] + m[2], near_difference = m[1] - m[2], far_sum = m[3] + m[4], far_difference = m[3] - m[4];
  to[0] = m[0] + near_sum + far_sum;
  to[step] = NEAR * near_difference + FAR * far_difference;
  to[2 * step] = NEAR2 * near_sum + FAR2 * far_sum;
  to[3 * step] = m[5] + (NEAR2 * NEAR) * near_difference + (FAR2 * FAR) * far_difference;
}

// The transpose of FILTER_TO_POINTS.
INLINE void points_to_filter(const vec* m, vec* to, int step) {
  const vec near_sum = m[1] + m[2], far_sum = m[3] + m[4];
  to[0] = ZERO_SCALE * m[0] + NEAR_SCALE * near_sum + FAR_SCALE * far_sum;
  to[step] = (NEAR_SCALE * NEAR) * (m[1] - m[2]) + (FAR_SCALE * FAR) * (m[3] - m[4]);
  to[2 * step] = m[5] + (NEAR_SCALE * NEAR2) * near_sum + (FAR_SCALE * FAR2) * far_sum;
}

// A tensor, and where its tiles start.
typedef struct {
  global const storage* values;
  int height, width, channels, pad_top, pad_left;
  global const storage* zeros;
  global vec* short_ends;  // room for a vector of each of a patch's pixels
} Image;

INLINE int whole_vectors(int floats) { return ceil_div(floats, WIDTH) * WIDTH; }

#define IMAGE_PARAMETERS int source_height, int source_width, int pad_top, int pad_left, int height, int width

// The pixels that the next tiles will need. They are fetched a few lines at a time while the last ones multiply, as a
// transform does too little arithmetic to hide a miss.
typedef struct {
  global const storage* pixel;
  int pixels, pitch, width, line, lines_at_once;
} Lookahead;

// `turns` calls of look_ahead() cover `width` channels of tiles [first, first + count) of a sample's `sample_tiles`.
// Pixels go by rows and tiles by squares, so it starts a row of tiles further on.
INLINE Lookahead lookahead_for(const Image* image, int first_channel, int width, int first, int count, int sample_tiles,
                               int turns) {
  const long area = image->height * image->width, pixel = first * area / sample_tiles + 4 * image->width;
  const int pixels = count * area / sample_tiles + 1, pitch = image->channels;
  const Lookahead ahead = {image->values + pixel * pitch + first_channel,
                           pixels,
                           pitch,
                           width,
                           0,
                           ceil_div(pixels * ceil_div(width, LINE), turns)};
  return ahead;
}

INLINE void look_ahead(Lookahead* ahead) {
  for (int i = 0; i < ahead->lines_at_once && ahead->pixels > 0; ++i) {
    FETCH(ahead->pixel + ahead->line);
    if ((ahead->line += LINE) < ahead->width) continue;
    ahead->line = 0;
    ahead->pixel += ahead->pitch;
    --ahead->pixels;
  }
}

// Aims at the side x side pixels of a tile, or at zeros where they miss the image.
INLINE void aim_at_pixels(const Image* image, Cursor tile, int side, int first_channel, global const storage** pixels) {
  const int top = 4 * tile.y - image->pad_top, left = 4 * tile.x - image->pad_left;
  for (int r = 0; r < side; ++r) {
    const int row = ((tile.sample * image->height + top + r) * image->width + left) * image->channels + first_channel;
    for (int s = 0; s < side; ++s) {
      const bool inside = within(top + r, image->height) & within(left + s, image->width);
      pixels[r * side + s] = inside ? image->values + (row + s * image->channels) : image->zeros;
    }
  }
}

// Where only `left` channels remain from `c` on, aims at copies that are filled up with zeros, so that the transforms
// load whole vectors alone.
APART void aim_at_short_ends(const Image* image, global const storage** pixels, int count, int c, int left) {
  for (int i = 0; i < count; ++i) {
    global storage* copy = (global storage*)(image->short_ends + i);
    store_storage(copy, load_storage(pixels[i] + c, left), WIDTH);
    pixels[i] = copy - c;
  }
}

// `to` is [position][tile][whole_vectors(channels)], with positions `step` apart.
APART void transform_patches(const Image* image, Cursor tile, int tiles, int first_channel, int channels,
                             global vec* to, size_t step) {
  const int next_tile = 4 * image->channels;
  for (; tiles > 0; --tiles, advance(&tile)) {
    global const storage* pixels[POSITIONS];
    aim_at_pixels(image, tile, 6, first_channel, pixels);
    EACH_VECTOR(channels) {
      if (left < WIDTH) aim_at_short_ends(image, pixels, POSITIONS, c, left);
      vec columns[POSITIONS];
      UNROLL for (int s = 0; s < 6; ++s) {
        vec line[6];
        UNROLL for (int r = 0; r < 6; ++r) {
          line[r] = load_storage(pixels[6 * r + s] + c, WIDTH);
          if (s >= 2) FETCH(pixels[6 * r + s] + c + next_tile);
        }
        PATCH_TO_POINTS(line, columns + s, 6);
      }
      for (int r = 0; r < 6; ++r) PATCH_TO_POINTS(columns + 6 * r, to + 6 * r * step, step);
      ++to;
    }
  }
}

// A line more than `floats`, in vectors, so that the positions do not compete for the same places in the cache.
INLINE size_t position_step(int floats) { return (floats + LINE) / WIDTH; }

// The work-item's even share of `units` is [x, y).
INLINE int2 own_units(int units) {
  return (int2)((long)units * get_group_id(0) / get_num_groups(0),
                (long)units * (get_group_id(0) + 1) / get_num_groups(0));
}

#endif
