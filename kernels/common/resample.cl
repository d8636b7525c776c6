// Which inputs make an output of a resized image. MODE is an ir::Resampling.
#include "common/types.cl"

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
