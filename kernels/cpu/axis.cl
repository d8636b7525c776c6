// A convolution along one axis, as a gather: position p of `count` reads source p * stride + origin + t * step for
// t < taps, with the filter's tap first_tap + t * tap_step, and lands at destination first + p * spacing.
#ifndef CPU_AXIS
#define CPU_AXIS
#include "cpu/vector.cl"

typedef struct {
  int source_size, destination_size, filter_taps;
  int count, first, spacing;
  int stride, origin, step;
  int taps, first_tap, tap_step;
} Axis;

#define AXIS_PARAMETERS(a) \
  int a##_source, int a##_destination, int a##_taps, int a##_stride, int a##_pad, int a##_dilation
#define AXIS(a) forward_axis(a##_source, a##_destination, a##_taps, a##_stride, a##_pad, a##_dilation)

INLINE Axis forward_axis(int source, int destination, int taps, int stride, int pad, int dilation) {
  const Axis axis = {source, destination, taps, destination, 0, 1, stride, -pad, dilation, taps, 0, 1};
  return axis;
}

// The data gradient at the inputs whose position is `phase` modulo the stride. The same evenly spaced taps reach all
// of them, so a strided gradient multiplies no zeros.
INLINE Axis gradient_axis(Axis forward, int phase) {
  const int stride = forward.stride, dilation = forward.step, shifted = phase - forward.origin;
  Axis axis = forward;
  axis.count = ceil_div(forward.destination_size - phase, stride);
  axis.first = phase;
  axis.spacing = stride;
  axis.stride = 1;
  axis.taps = 0;
  for (int tap = 0; tap < forward.taps; ++tap) {
    if ((shifted - tap * dilation) % stride != 0) continue;
    if (axis.taps == 0) axis.first_tap = tap;
    if (axis.taps == 1) axis.tap_step = tap - axis.first_tap;
    ++axis.taps;
  }
  axis.origin = (shifted - axis.first_tap * dilation) / stride;
  axis.step = -(axis.tap_step * dilation / stride);
  return axis;
}

// Counts through [samples][height][width] without dividing.
typedef struct {
  int sample, y, x, height, width;
} Cursor;

INLINE Cursor cursor_at(int index, int height, int width) {
  const Cursor cursor = {index / width / height, index / width % height, index % width, height, width};
  return cursor;
}

INLINE void advance(Cursor* cursor) {
  if (++cursor->x < cursor->width) return;
  cursor->x = 0;
  if (++cursor->y < cursor->height) return;
  cursor->y = 0;
  ++cursor->sample;
}

// Where a window's first tap lies in the source: perhaps in the padding, and so outside the tensor.
typedef struct {
  int y, x, offset;
} Corner;

INLINE Corner corner_of(const Axis* rows, const Axis* columns, int pitch, int sample, int y, int x) {
  Corner corner = {y * rows->stride + rows->origin, x * columns->stride + columns->origin, 0};
  corner.offset = ((sample * rows->source_size + corner.y) * columns->source_size + corner.x) * pitch;
  return corner;
}

INLINE int tap_is_inside(const Axis* rows, const Axis* columns, Corner corner, int r, int s) {
  return within(corner.y + r * rows->step, rows->source_size) &
         within(corner.x + s * columns->step, columns->source_size);
}

// The taps of a window that miss the padding.
typedef struct {
  int begin, end;
} TapRange;

INLINE TapRange taps_inside(const Axis* axis, int corner) {
  TapRange range = {0, axis->taps};
  while (range.begin < range.end && !within(corner + range.begin * axis->step, axis->source_size)) ++range.begin;
  while (range.begin < range.end && !within(corner + (range.end - 1) * axis->step, axis->source_size)) --range.end;
  return range;
}

INLINE int tap_offset(const Axis* rows, const Axis* columns, int pitch, int r, int s) {
  return (r * rows->step * columns->source_size + s * columns->step) * pitch;
}

#endif
