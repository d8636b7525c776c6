// The transforms of Winograd's F(4x4, 3x3). A tile of 4x4 results reads 6x6 sources, and is
//   y = A' [sum over channels of (G w G') * (B' x B)] A,   dw = G' [sum over tiles of (A dy A') * (B' x B)] G
// where * is elementwise. Transformed images are [tiles][36][channels] and transformed weights [36][filters][channels],
// in f32, so the sums are the passes of a 1x1 convolution with 36 groups. Neighbouring work-items take neighbouring
// channels. A data gradient is the forward pass over dy with the window turned round.
#include "common/lanes.cl"
#include "portable/epilogue.cl"

// The points are 0, +-P, +-Q and infinity. These round far less than the usual 1 and 2, and are exact in A and B.
#define P 0.625f
#define Q 1.5f
#define PP (P * P)
#define QQ (Q * Q)
#define GAIN_0 (1 / (PP * QQ))
#define GAIN_P (1 / (2 * PP * (PP - QQ)))
#define GAIN_Q (1 / (2 * QQ * (QQ - PP)))

#define TILES_H ((RESULT_H + 3) / 4)
#define TILES_W ((RESULT_W + 3) / 4)

enum Matrix { B_TRANSPOSED, A_TRANSPOSED, A_PLAIN, G_PLAIN, G_TRANSPOSED };

// Multiplies a line of up to six values, `step` apart, by one of the matrices, in place.
INLINE void transform_line(enum Matrix matrix, float* line, int step) {
  const float a = line[0], b = line[step], c = line[2 * step], d = line[3 * step], e = line[4 * step],
              f = line[5 * step];
  if (matrix == A_TRANSPOSED) {
    line[0] = a + (b + c) + (d + e);
    line[step] = P * (b - c) + Q * (d - e);
    line[2 * step] = PP * (b + c) + QQ * (d + e);
    line[3 * step] = PP * P * (b - c) + QQ * Q * (d - e) + f;
    return;
  }
  if (matrix == G_TRANSPOSED) {
    line[0] = GAIN_0 * a + GAIN_P * (b + c) + GAIN_Q * (d + e);
    line[step] = GAIN_P * P * (b - c) + GAIN_Q * Q * (d - e);
    line[2 * step] = GAIN_P * PP * (b + c) + GAIN_Q * QQ * (d + e) + f;
    return;
  }
  // The rows of two opposite points share an even part and an odd part.
  float2 even, odd;
  const float2 points = (float2)(P, Q), squares = (float2)(PP, QQ), gains = (float2)(GAIN_P, GAIN_Q);
  if (matrix == B_TRANSPOSED) {
    even = e - squares.yx * c;
    odd = points * (d - squares.yx * b);
    line[0] = PP * QQ * a - (PP + QQ) * c + e;
    line[5 * step] = PP * QQ * b - (PP + QQ) * d + f;
  } else if (matrix == A_PLAIN) {
    even = a + squares * c;
    odd = points * (b + squares * d);
    line[5 * step] = d;
  } else {
    even = gains * (a + squares * c);
    odd = gains * points * b;
    line[0] = GAIN_0 * a;
    line[5 * step] = c;
  }
  line[step] = even.x + odd.x;
  line[2 * step] = even.x - odd.x;
  line[3 * step] = even.y + odd.y;
  line[4 * step] = even.y - odd.y;
}

// A block is 6x6, and smaller contents lie in its top left corner.
INLINE void transform_block(enum Matrix matrix, float* block) {
  UNROLLED for (int i = 0; i < 6; ++i) transform_line(matrix, block + 6 * i, 1);
  UNROLLED for (int i = 0; i < 6; ++i) transform_line(matrix, block + i, 6);
}

typedef struct {
  uint sample, top, left, channel;
  uint transformed;  // the index of its first transformed value
} TileItem;

INLINE TileItem tile_item(uint channels) {
  const uint tile = (uint)get_global_id(0) / channels, channel = (uint)get_global_id(0) % channels;
  const TileItem item = {tile / (TILES_H * TILES_W), tile / TILES_W % TILES_H * 4, tile % TILES_W * 4, channel,
                         tile * 36 * channels + channel};
  return item;
}

INLINE void transform_image(enum Matrix matrix, __global const storage* image,
                            __global float* transformed, uint height, uint width, uint channels, int pad_top,
                            int pad_left) {
  const TileItem item = tile_item(channels);
  if (item.sample >= SAMPLES) return;
  const uint size = matrix == B_TRANSPOSED ? 6 : 4, top = item.top - pad_top, left = item.left - pad_left;
  const uint corner = ((item.sample * height + top) * width + left) * channels + item.channel;
  storage loaded[36];
  UNROLLED for (uint i = 0; i < 36; ++i) {
    const bool inside = i / 6 < size && i % 6 < size && top + i / 6 < height && left + i % 6 < width;
    loaded[i] = inside ? image[corner + (i / 6 * width + i % 6) * channels] : 0;
  }
  float block[36];
  UNROLLED for (uint i = 0; i < 36; ++i) block[i] = to_real(loaded[i]);
  transform_block(matrix, block);
  transformed += item.transformed;
  UNROLLED for (uint i = 0; i < 36; ++i) transformed[i * channels] = block[i];
}

KERNEL void transform_sources(__global const storage* restrict image, __global float* restrict transformed) {
  transform_image(B_TRANSPOSED, image, transformed, SOURCE_H, SOURCE_W, SOURCE_C, PAD_TOP, PAD_LEFT);
}

KERNEL void transform_gradients(__global const storage* restrict dy, __global float* restrict transformed) {
  transform_image(A_PLAIN, dy, transformed, RESULT_H, RESULT_W, RESULT_C, 0, 0);
}

KERNEL void restore_results(__global const float* restrict transformed, EPILOGUE_PARAMETERS) {
  const TileItem item = tile_item(RESULT_C);
  if (item.sample >= SAMPLES) return;
  float block[36];
  transformed += item.transformed;
  UNROLLED for (uint i = 0; i < 36; ++i) block[i] = transformed[i * RESULT_C];
  transform_block(A_TRANSPOSED, block);
  const uint corner = ((item.sample * RESULT_H + item.top) * RESULT_W + item.left) * RESULT_C + item.channel;
  UNROLLED for (uint i = 0; i < 16; ++i) {
    const uint y = i / 4, x = i % 4;
    if (!overhangs(item.top + y, RESULT_H, 4) && !overhangs(item.left + x, RESULT_W, 4))
      finish_run(block[y * 6 + x], corner + (y * RESULT_W + x) * RESULT_C, item.channel, EPILOGUE_ARGUMENTS);
  }
}

#define PAIRS (SOURCE_C * RESULT_C)
#define FILTER_CHANNELS (TURNED ? RESULT_C : SOURCE_C)

INLINE uint weight_index(uint pair, uint tap) {
  return (pair / FILTER_CHANNELS * 9 + (TURNED ? 8 - tap : tap)) * FILTER_CHANNELS + pair % FILTER_CHANNELS;
}

KERNEL void transform_weights(__global const storage* restrict weight, __global float* restrict transformed) {
  const uint pair = get_global_id(0);
  if (pair >= PAIRS) return;
  float block[36] = {0};
  UNROLLED for (uint tap = 0; tap < 9; ++tap) block[tap / 3 * 6 + tap % 3] = to_real(weight[weight_index(pair, tap)]);
  transform_block(G_PLAIN, block);
  UNROLLED for (uint i = 0; i < 36; ++i) transformed[i * PAIRS + pair] = block[i];
}

KERNEL void restore_weights(__global const float* restrict transformed, __global float* restrict dweight) {
  const uint pair = get_global_id(0);
  if (pair >= PAIRS) return;
  float block[36];
  UNROLLED for (uint i = 0; i < 36; ++i) block[i] = transformed[i * PAIRS + pair];
  transform_block(G_TRANSPOSED, block);
  UNROLLED for (uint tap = 0; tap < 9; ++tap) dweight[weight_index(pair, tap)] = block[tap / 3 * 6 + tap % 3];
}
