// Pooling of NHWC images, with a work-item for each element written. `choice` has the output's shape.
#include "common/lanes.cl"
#include "common/window.cl"

INLINE bool has_wide_choice(int window_h, int window_w) { return window_h * window_w > 256; }

KERNEL void pool(__global const storage* x, __global storage* y, __global uchar* choice,
                 __global const storage* source, __global storage* picked, WINDOW_PARAMETERS, int takes_max) {
  const long i = get_global_id(0);
  const Place out = place_of(i, out_h, out_w, out_c);
  if (out.sample >= samples) return;

  real sum = 0, best = -INFINITY;
  int best_tap = -1;
  long best_at = 0;
  for (int r = 0; r < window_h; ++r) {
    for (int s = 0; s < window_w; ++s) {
      const int iy = out.y * stride_h - pad_top + r * dilation_h, ix = out.x * stride_w - pad_left + s * dilation_w;
      if (iy < 0 || iy >= in_h || ix < 0 || ix >= in_w) continue;
      const long at = index_of(out.sample, iy, ix, in_h, in_w, in_c) + out.channel;
      const real value = to_real(x[at]);
      sum += value;
      if (best_tap < 0 || value > best || (isnan(value) && !isnan(best))) {
        best = value;
        best_tap = r * window_w + s;
        best_at = at;
      }
    }
  }
  y[i] = to_storage(takes_max ? best : sum / (window_h * window_w));
  if (picked) picked[i] = source[best_at];
  if (!choice) return;
  if (has_wide_choice(window_h, window_w)) ((__global int*)choice)[i] = max(best_tap, 0);
  else choice[i] = max(best_tap, 0);
}

// Each input gathers from the windows that hold it, so that overlapping windows need no atomics.
KERNEL void pool_gradient(__global const storage* dy, __global const uchar* choice, __global storage* dx,
                          WINDOW_PARAMETERS, int takes_max) {
  const Place in = place_of(get_global_id(0), in_h, in_w, in_c);
  if (in.sample >= samples) return;
  const int py = in.y + pad_top, px = in.x + pad_left;

  real sum = 0;
  const int end_y = end_output_over(py, stride_h, out_h), end_x = end_output_over(px, stride_w, out_w);
  for (int oy = first_output_over(py, window_h, stride_h, dilation_h); oy < end_y; ++oy) {
    for (int ox = first_output_over(px, window_w, stride_w, dilation_w); ox < end_x; ++ox) {
      const int down = py - oy * stride_h, across = px - ox * stride_w;
      if (down % dilation_h != 0 || across % dilation_w != 0) continue;
      const long o = index_of(in.sample, oy, ox, out_h, out_w, out_c) + in.channel;
      if (takes_max) {
        const int chosen = has_wide_choice(window_h, window_w) ? ((__global const int*)choice)[o] : choice[o];
        if (chosen != down / dilation_h * window_w + across / dilation_w) continue;
      }
      sum += to_real(dy[o]);
    }
  }
  dx[get_global_id(0)] = to_storage(takes_max ? sum : sum / (window_h * window_w));
}
