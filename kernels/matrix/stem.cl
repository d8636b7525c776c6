// A convolution of an image with few channels, restated as one with 8, so that it can be loaded 16 bytes at a time.
// Packed column j of an image row holds the STEM_PIXELS pixels from j * STEM_STEP - STEM_PAD_LEFT on, then zeros.
// A packed tap likewise holds STEM_PIXELS of the window's taps. IN_* and WINDOW_* describe the packed convolution.
#include "common/types.cl"

#define STEM_PIXELS (8 / STEM_C)

// The weight that a packed weight holds, or -1.
INLINE int stem_weight_index(uint packed) {
  const uint lane = packed % 8, tap = packed / 8 % WINDOW_W * STEM_PIXELS + lane / STEM_C;
  const bool used = lane < STEM_PIXELS * STEM_C && tap < STEM_WINDOW_W;
  return used ? (packed / 8 / WINDOW_W * STEM_WINDOW_W + tap) * STEM_C + lane % STEM_C : -1;
}

INLINE int stem_image_index(uint chunk, uint lane) {
  const int x = chunk % IN_W * STEM_STEP - STEM_PAD_LEFT + lane / STEM_C;
  const bool used = lane < STEM_PIXELS * STEM_C && (uint)x < STEM_W;
  return used ? (chunk / IN_W * STEM_W + x) * STEM_C + lane % STEM_C : -1;
}
