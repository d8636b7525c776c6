// Resizes NHWC images, with a work-item for each element written. MODE is an ir::Resampling.
#include "common/lanes.cl"
#include "common/window.cl"

enum { AREA, NEAREST, BILINEAR, ALIGNED_BILINEAR };

// Along one axis of m inputs and n outputs: the inputs [first, end) that make an output. Whole numbers place them, so
// that rounding cannot pick another pixel.
typedef struct {
  int first, end;
  real last_share;  // bilinear
} Taps;

INLINE Taps taps_of(long i, long m, long n) {
  if (MODE == AREA) return (Taps){i * m / n, ((i + 1) * m + n - 1) / n, 0};
  if (MODE == NEAREST) return (Taps){i * m / n, i * m / n + 1, 0};
  const long place = MODE == BILINEAR ? max((2 * i + 1) * m - n, 0L) : i * (m - 1);
  const long unit = MODE == BILINEAR ? 2 * n : max(n - 1, 1L), first = place / unit;
  const bool between = first + 1 < m && place % unit != 0;
  return (Taps){first, first + 1 + between, between ? (real)(place % unit) / unit : 1};
}

INLINE real weight_of(Taps taps, int input) {
  if (MODE == AREA || MODE == NEAREST) return 1;
  return input == taps.end - 1 ? taps.last_share : 1 - taps.last_share;
}

INLINE real area_of(Taps rows, Taps columns) {
  return MODE == AREA ? (long)(rows.end - rows.first) * (columns.end - columns.first) : 1;
}

// The first output whose taps end after `input`. Taps never move back, so a bisection finds it.
INLINE int first_reader(int input, int m, int n) {
  int low = 0, high = n;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (taps_of(middle, m, n).end > input) high = middle;
    else low = middle + 1;
  }
  return low;
}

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
