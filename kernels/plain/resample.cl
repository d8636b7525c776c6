// Resizes NHWC images, with a work-item for each element written.
#include "common/lanes.cl"
#include "common/resample.cl"
#include "common/window.cl"

#define RESAMPLE_PARAMETERS long count, int in_h, int in_w, int out_h, int out_w, int channels

KERNEL void resample(__global const storage* x, __global storage* y, RESAMPLE_PARAMETERS) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const Place at = place_of(i, out_h, out_w, channels);
  const Taps rows = taps_of(at.y, in_h, out_h), columns = taps_of(at.x, in_w, out_w);
  real sum = 0;
  for (int r = rows.first; r < rows.end; ++r) {
    for (int c = columns.first; c < columns.end; ++c) {
      const real value = to_real(x[index_of(at.sample, r, c, in_h, in_w, channels) + at.channel]);
      sum += weight_of(rows, r) * weight_of(columns, c) * value;
    }
  }
  y[i] = to_storage(sum / area_of(rows, columns));
}

KERNEL void resample_gradient(__global const storage* dy, __global storage* dx, RESAMPLE_PARAMETERS) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const Place at = place_of(i, in_h, in_w, channels);
  const int first_column = first_reader(at.x, in_w, out_w);
  real sum = 0;
  for (int r = first_reader(at.y, in_h, out_h); r < out_h; ++r) {
    const Taps rows = taps_of(r, in_h, out_h);
    if (rows.first > at.y) break;
    for (int c = first_column; c < out_w; ++c) {
      const Taps columns = taps_of(c, in_w, out_w);
      if (columns.first > at.x) break;
      const real gradient = to_real(dy[index_of(at.sample, r, c, out_h, out_w, channels) + at.channel]);
      sum += weight_of(rows, at.y) * weight_of(columns, at.x) * gradient / area_of(rows, columns);
    }
  }
  dx[i] = to_storage(sum);
}
