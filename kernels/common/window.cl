// A window that slides over NHWC images, with its geometry as kernel arguments (see ir::Window).
#ifndef COMMON_WINDOW
#define COMMON_WINDOW
#include "common/types.cl"

#define WINDOW_PARAMETERS                                                                                  \
  int samples, int in_h, int in_w, int in_c, int out_h, int out_w, int out_c, int window_h, int window_w, \
      int stride_h, int stride_w, int pad_top, int pad_left, int dilation_h, int dilation_w

typedef struct {
  long sample;
  int y, x, channel;
} Place;

INLINE Place place_of(long index, int height, int width, int channels) {
  const long row = index / channels, line = row / width;
  const Place place = {line / height, line % height, row % width, index % channels};
  return place;
}

INLINE long index_of(long sample, int y, int x, int height, int width, int channels) {
  return ((sample * height + y) * width + x) * channels;
}

// Along one axis, the outputs from the first to before the end have windows that span padded input `position`.
INLINE int first_output_over(int position, int window, int stride, int dilation) {
  return (max(position - (window - 1) * dilation, 0) + stride - 1) / stride;
}
INLINE int end_output_over(int position, int stride, int outputs) { return min(position / stride + 1, outputs); }

#endif
