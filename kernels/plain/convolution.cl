// The direct convolution: the definition of all three passes, for any shape.
//   x [samples][in_h][in_w][in_c]   weight [out_c][window_h][window_w][in_c / groups]   y [samples][out_h][out_w][out_c]
// Neighbouring work-items take neighbouring channels.
#include "common/lanes.cl"
#include "common/step_state.cl"
#include "common/window.cl"

// Neighbours read weights that lie far apart, so each weight serves one pixel of SAMPLE_BLOCK samples.
KERNEL void convolve(__global const storage* x, __global const storage* weight, __global const real* bias,
                     __global storage* y, WINDOW_PARAMETERS, int groups) {
  const Place out = place_of(get_global_id(0), out_h, out_w, out_c);
  const long first_sample = out.sample * SAMPLE_BLOCK, image = (long)in_h * in_w * in_c;
  if (first_sample >= samples) return;
  const int block = min(samples - (int)first_sample, SAMPLE_BLOCK);
  const int depth = in_c / groups, first_channel = out.channel / (out_c / groups) * depth;

  real sums[SAMPLE_BLOCK] = {0};
  for (int r = 0; r < window_h; ++r) {
    for (int s = 0; s < window_w; ++s) {
      const int iy = out.y * stride_h - pad_top + r * dilation_h, ix = out.x * stride_w - pad_left + s * dilation_w;
      if (iy < 0 || iy >= in_h || ix < 0 || ix >= in_w) continue;
      __global const storage* pixel = x + index_of(first_sample, iy, ix, in_h, in_w, in_c) + first_channel;
      __global const storage* tap = weight + index_of(out.channel, r, s, window_h, window_w, depth);
      for (int c = 0; c < depth; ++c) {
        const real factor = to_real(tap[c]);
#pragma unroll
        for (int n = 0; n < SAMPLE_BLOCK; ++n)
          if (n < block) sums[n] += factor * to_real(pixel[n * image + c]);
      }
    }
  }
  const real offset = bias ? bias[out.channel] : 0;
#pragma unroll
  for (int n = 0; n < SAMPLE_BLOCK; ++n)
    if (n < block)
      y[index_of(first_sample + n, out.y, out.x, out_h, out_w, out_c) + out.channel] = to_storage(sums[n] + offset);
}

KERNEL void data_gradient(__global const storage* dy, __global const storage* weight, __global storage* dx,
                          WINDOW_PARAMETERS, int groups) {
  const Place in = place_of(get_global_id(0), in_h, in_w, in_c);
  if (in.sample >= samples) return;
  const int depth = in_c / groups, filters = out_c / groups, first_filter = in.channel / depth * filters;
  const int py = in.y + pad_top, px = in.x + pad_left;
  const long filter_size = (long)window_h * window_w * depth;

  real sum = 0;
  const int end_y = end_output_over(py, stride_h, out_h), end_x = end_output_over(px, stride_w, out_w);
  for (int oy = first_output_over(py, window_h, stride_h, dilation_h); oy < end_y; ++oy) {
    for (int ox = first_output_over(px, window_w, stride_w, dilation_w); ox < end_x; ++ox) {
      const int down = py - oy * stride_h, across = px - ox * stride_w;
      if (down % dilation_h != 0 || across % dilation_w != 0) continue;
      __global const storage* pixel = dy + index_of(in.sample, oy, ox, out_h, out_w, out_c) + first_filter;
      __global const storage* tap =
          weight + index_of(first_filter, down / dilation_h, across / dilation_w, window_h, window_w, depth) +
          in.channel % depth;
      for (int k = 0; k < filters; ++k) sum += to_real(pixel[k]) * to_real(tap[k * filter_size]);
    }
  }
  dx[get_global_id(0)] = to_storage(sum);
}

// `partials` is [slices][weights]. A slice is a run of the output's lines, counted through all samples.
KERNEL void weight_gradient(__global const storage* x, __global const storage* dy, __global real* partials,
                            __global const StepState* state, WINDOW_PARAMETERS, int groups, int slices,
                            long slice_lines) {
  const int depth = in_c / groups;
  const Place tap = place_of(get_global_id(0), window_h, window_w, depth);
  const long slice = tap.sample / out_c;
  if (slice >= slices) return;
  const int filter = tap.sample % out_c, channel = filter / (out_c / groups) * depth + tap.channel;

  real sum = 0;
  const long end = min((slice + 1) * slice_lines, (long)state->live * out_h);
  for (long line = slice * slice_lines; line < end; ++line) {
    const int iy = (int)(line % out_h) * stride_h - pad_top + tap.y * dilation_h;
    if (iy < 0 || iy >= in_h) continue;
    __global const storage* inputs = x + index_of(line / out_h, iy, 0, in_h, in_w, in_c) + channel;
    __global const storage* gradients = dy + line * out_w * out_c + filter;
    real line_sum = 0;
    for (int ox = 0; ox < out_w; ++ox) {
      const int ix = ox * stride_w - pad_left + tap.x * dilation_w;
      if (ix >= 0 && ix < in_w) line_sum += to_real(inputs[(long)ix * in_c]) * to_real(gradients[(long)ox * out_c]);
    }
    sum += line_sum;
  }
  partials[get_global_id(0)] = sum;
}
