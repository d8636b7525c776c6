// Depthwise convolutions whose window is SPAN pixels wide and moves STRIDE at a time. Vectors lie along the channels.
// RUN neighbouring results share one pass over their source pixels, so each is loaded once for a row of the window.
// A work-item takes some lines of pixels, which count through the samples, and a strip of channels.
#include "cpu/axis.cl"
#include "cpu/block_moments.cl"
#include "cpu/tail.cl"
#include "cpu/tile.cl"

#define RUN 7  // divides the widths of the usual networks
#define REACH ((RUN - 1) * STRIDE + SPAN)
// The source pixels of a whole run that the usual padding never reaches. They need no test.
#define MIDDLE ((1u << (REACH - SPAN / 2)) - (1u << SPAN / 2))

// Result i reads the run's source pixel j with tap s.
#define EACH_USE(j, span) \
  UNROLL for (int i = 0; i < RUN; ++i) UNROLL for (int s = 0; s < SPAN; ++s) if (s < (span) && i * STRIDE + s == (j))

typedef struct {
  Axis y, x;
  int channels, first_channel, width;
  int first_line, lines;
} Lines;

// A data gradient's taps run backwards through its source.
INLINE Axis ascending(Axis axis) {
  if (axis.step >= 0) return axis;
  axis.origin += (axis.taps - 1) * axis.step;
  axis.first_tap += (axis.taps - 1) * axis.tap_step;
  axis.step = -axis.step;
  axis.tap_step = -axis.tap_step;
  return axis;
}

// A bit for each source pixel of a run that is not padding.
INLINE uint pixels_inside(const Axis* x, int first) {
  const int begin = clamp(-first, 0, REACH), end = clamp(x->source_size - first, begin, REACH);
  return (1u << end) - (1u << begin);
}

// Where a vector of channels has its first tap, in panels with `depth` steps.
INLINE int in_panels(int channel, int depth) { return channel / PANEL * depth * VECTORS + channel % PANEL / WIDTH; }

// One row of the window, for one vector of channels. `source` is the run's first pixel.
INLINE void gather_run(vec* sums, global const storage* source, long channels, uint inside, global const vec* taps,
                       int tap_step, int span, int left) {
  vec weights[SPAN];
  UNROLL for (int s = 0; s < SPAN; ++s) if (s < span) weights[s] = taps[s * tap_step];
  UNROLL for (int j = 0; j < REACH; ++j) {
    if (j >= REACH - SPAN + span || !LIKELY(inside >> j & 1)) continue;
    const vec value = load_storage(source + j * channels, left);
    EACH_USE(j, span) sums[i] += value * weights[s];
  }
}

INLINE void gather_window(vec* sums, const Axis* y, const Axis* x, TapRange rows, global const storage* corner,
                          int channels, uint inside, global const vec* taps, int span, int left) {
  for (int r = rows.begin; r < rows.end; ++r) {
    const int tap = (y->first_tap + r * y->tap_step) * x->filter_taps + x->first_tap;
    gather_run(sums, corner + tap_offset(y, x, channels, r, 0), channels, inside, taps + tap * VECTORS,
               x->tap_step * VECTORS, span, left);
  }
}

INLINE void convolve_lines_by(const Lines* lines, int span, global const storage* source, global const vec* panels,
                              global const float* bias, global storage* destination, const Tail* given_tail) {
  const Axis y = lines->y, x = lines->x;
  const Tail tail = *given_tail;
  const Clamp clamp = clamp_of(&tail);
  const int channels = lines->channels, depth = y.filter_taps * x.filter_taps;
  const size_t spacing = x.spacing * channels;
  for (int line = lines->first_line; line < lines->first_line + lines->lines; ++line) {
    const int sample = line / y.count, row = line % y.count;
    const TapRange rows = taps_inside(&y, row * y.stride + y.origin);
    const size_t start =
        ((sample * y.destination_size + y.first + row * y.spacing) * x.destination_size + x.first) * channels;
    for (int column = 0; column < x.count; column += RUN) {
      const Corner corner = corner_of(&y, &x, channels, sample, row, column);
      const uint inside = pixels_inside(&x, corner.x);
      const int results = min(RUN, x.count - column);
      EACH_VECTOR(lines->width) {
        const int channel = lines->first_channel + c;
        vec sums[RUN];
        UNROLL for (int i = 0; i < RUN; ++i) sums[i] = bias ? load(bias + channel, left) : (vec)0;
        global const storage* pixels = source + (corner.offset + channel);
        global const vec* taps = panels + in_panels(channel, depth);
        if (LIKELY(left >= WIDTH && (inside & MIDDLE) == MIDDLE))
          gather_window(sums, &y, &x, rows, pixels, channels, inside | MIDDLE, taps, span, WIDTH);
        else
          gather_window(sums, &y, &x, rows, pixels, channels, inside, taps, span, left);
        size_t at = start + column * spacing + channel;
        if (results == RUN && left >= WIDTH && only_clamps(&tail)) {
          UNROLL for (int i = 0; i < RUN; ++i, at += spacing)
              store_storage(destination + at, apply_clamp(clamp, sums[i], at, WIDTH), WIDTH);
          continue;
        }
        vec stage[RUN];
        UNROLL for (int i = 0; i < RUN; ++i) stage[i] = sums[i];
        for (int i = 0; i < results; ++i, at += spacing) {
          FETCH(destination + at + RUN * spacing);
          if (tail.saved) FETCH(tail.saved + at + RUN * spacing);
          store_storage(destination + at, apply_tail(&tail, stage[i], at, left), left);
        }
      }
    }
  }
}

// Some phases of a strided data gradient have a tap fewer.
APART void convolve_lines(const Lines* lines, global const storage* source, global const vec* panels,
                          global const float* bias, global storage* destination, const Tail* tail) {
  if (PHASED && lines->x.taps < SPAN)
    convolve_lines_by(lines, SPAN - 1, source, panels, bias, destination, tail);
  else
    convolve_lines_by(lines, SPAN, source, panels, bias, destination, tail);
}

INLINE Lines own_lines(Axis y, Axis x, int live, int channels, int strip, int block_lines) {
  const int channel = get_group_id(0) * strip, line = get_group_id(1) * block_lines;
  const Lines lines = {
      y, x, channels, channel, min(strip, channels - channel), line, min(block_lines, live * y.count - line)};
  return lines;
}

#define LINES_PARAMETERS AXIS_PARAMETERS(y), AXIS_PARAMETERS(x), int channels, int strip, int block_lines

// Grid: strips, blocks of lines, phases of a strided data gradient. `bias` and `moments` may be null.
CPU_KERNEL void depthwise_convolve(global const StepState* state, global const storage* source,
                                   global const vec* panels, global const float* bias, global float* moments,
                                   global storage* destination, TAIL_PARAMETERS, LINES_PARAMETERS, int gradient) {
  const Axis y = gradient ? gradient_axis(AXIS(y), get_group_id(2) / x_stride) : AXIS(y);
  const Axis x = gradient ? ascending(gradient_axis(AXIS(x), get_group_id(2) % x_stride)) : AXIS(x);
  const Lines lines = own_lines(y, x, state->live, channels, strip, block_lines);
  const Tail tail = TAIL;
  if (lines.lines <= 0) return;
  convolve_lines(&lines, source, panels, bias, destination, &tail);
  if (!moments) return;
  block_moments(destination + (size_t)lines.first_line * x.count * channels + lines.first_channel,
                lines.lines * x.count, channels, lines.width,
                moments + get_group_id(1) * 2 * channels + lines.first_channel);
}

// One row of the window, for one vector of channels. Only the first `results` of `dy` exist.
INLINE void correlate_run(global vec* taps, global const storage* source, long channels, uint inside, const vec* dy,
                          int results, int left) {
  vec sums[SPAN];
  UNROLL for (int s = 0; s < SPAN; ++s) sums[s] = 0;
  UNROLL for (int j = 0; j < REACH; ++j) {
    if (!LIKELY(inside >> j & 1)) continue;
    const vec value = load_storage(source + j * channels, left);
    EACH_USE(j, SPAN) if (i < results) sums[s] += value * dy[i];
  }
  UNROLL for (int s = 0; s < SPAN; ++s) taps[s * VECTORS] += sums[s];
}

APART void correlate_lines(const Lines* lines, global const storage* source, global const storage* dy,
                           global vec* split) {
  const Axis y = lines->y, x = lines->x;
  const int channels = lines->channels, depth = y.taps * SPAN + 1;
  EACH_VECTOR(lines->width)
  for (int step = 0; step < depth; ++step) split[in_panels(lines->first_channel + c, depth) + step * VECTORS] = 0;
  for (int line = lines->first_line; line < lines->first_line + lines->lines; ++line) {
    const int sample = line / y.count, row = line % y.count;
    const TapRange rows = taps_inside(&y, row * y.stride + y.origin);
    for (int column = 0; column < x.count; column += RUN) {
      const Corner corner = corner_of(&y, &x, channels, sample, row, column);
      const uint inside = pixels_inside(&x, corner.x);
      const int results = min(RUN, x.count - column);
      EACH_VECTOR(lines->width) {
        const int channel = lines->first_channel + c;
        global const storage* first = dy + (size_t)(line * x.count + column) * channels + channel;
        global vec* sums = split + in_panels(channel, depth);
        vec gradients[RUN], total = 0;
        UNROLL for (int i = 0; i < RUN; ++i) {
          FETCH(first + (i + RUN) * channels);
          total += gradients[i] = i < results ? load_storage(first + i * channels, left) : (vec)0;
        }
        sums[(depth - 1) * VECTORS] += total;
        for (int r = rows.begin; r < rows.end; ++r) {
          global const storage* pixels = source + (corner.offset + tap_offset(&y, &x, channels, r, 0) + channel);
          if (LIKELY(results == RUN && left >= WIDTH))
            correlate_run(sums + r * SPAN * VECTORS, pixels, channels, inside, gradients, RUN, WIDTH);
          else
            correlate_run(sums + r * SPAN * VECTORS, pixels, channels, inside, gradients, results, left);
        }
      }
    }
  }
}

// Into the splits that unpack_gradient adds up. Grid: strips, splits.
CPU_KERNEL void depthwise_gradient(global const StepState* state, global const storage* source,
                                   global const storage* dy, global vec* splits, LINES_PARAMETERS) {
  const Lines lines = own_lines(AXIS(y), AXIS(x), state->live, channels, strip, block_lines);
  const size_t split_size = ceil_div(channels, PANEL) * (y_taps * SPAN + 1) * VECTORS;
  if (lines.lines > 0) correlate_lines(&lines, source, dy, splits + get_group_id(1) * split_size);
}
