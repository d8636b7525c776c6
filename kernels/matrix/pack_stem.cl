// Packs a stem's image and, where `packed_weight` is given, its weights. An item writes one chunk.
#include "matrix/stem.cl"

#define IMAGE_CHUNKS (SAMPLES * IN_H * IN_W)
#define WEIGHT_CHUNKS (OUT_C * WINDOW_H * WINDOW_W)

__kernel void pack_stem(__global const ushort* restrict x, __global uint4* restrict packed_x,
                        __global const ushort* restrict weight, __global uint4* restrict packed_weight) {
  const uint chunk = get_global_id(0);
  uint pairs[4] = {0, 0, 0, 0};
  if (chunk < IMAGE_CHUNKS) {
#pragma unroll
    for (uint lane = 0; lane < 8; ++lane) {
      const int index = stem_image_index(chunk, lane);
      if (index >= 0) pairs[lane / 2] |= (uint)x[index] << lane % 2 * 16;
    }
    packed_x[chunk] = (uint4)(pairs[0], pairs[1], pairs[2], pairs[3]);
  } else if (packed_weight && chunk - IMAGE_CHUNKS < WEIGHT_CHUNKS) {
#pragma unroll
    for (uint lane = 0; lane < 8; ++lane) {
      const int index = stem_weight_index((chunk - IMAGE_CHUNKS) * 8 + lane);
      if (index >= 0) pairs[lane / 2] |= (uint)weight[index] << lane % 2 * 16;
    }
    packed_weight[chunk - IMAGE_CHUNKS] = (uint4)(pairs[0], pairs[1], pairs[2], pairs[3]);
  }
}
