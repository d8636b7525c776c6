// The weight gradient in bf16: filters x pixels times pixels x (taps * run), so a pair is two neighbouring pixels.
// A work-item takes some filters, some slices of 32 channels of a tap's run, and one split's pixels. For each chunk of
// those it transposes dy into squares of `a` once, and gathers each slice into squares of `b`.
// A split holds the weights' gradient in their own order, and then the bias's.
#define B_SPACE private
#define FETCHED 0
#include "cpu/pair_tile.cl"

#define CHUNK 8  // steps of 32 pixels

INLINE uint16 paired(ushort16 first, ushort16 second) { return CONVERT(uint, first) | CONVERT(uint, second) << 16; }

// Four rounds of parting the even words from the odd ones.
INLINE void transpose(uint16* rows) {
  UNROLL for (int round = 0; round < 4; ++round) {
    uint16 parted[16];
    UNROLL for (int i = 0; i < 8; ++i) {
      parted[i] = (uint16)(rows[2 * i].even, rows[2 * i + 1].even);
      parted[8 + i] = (uint16)(rows[2 * i].odd, rows[2 * i + 1].odd);
    }
    UNROLL for (int i = 0; i < 16; ++i) rows[i] = parted[i];
  }
}

// 16 filters, of which `filters` exist, into their half of each square. Adds their sums to `dbias`.
APART void transpose_dy(global const storage* dy, int pixels, int channels, int filters, uint16* to, vec* dbias) {
  vec sum = 0;
  for (int first = 0; first < pixels; first += SIDE, to += SQUARE) {
    uint16 rows[16];
    for (int k = 0; k < 16; ++k) {
      const int pixel = first + 2 * k;
      const vec even = pixel < pixels ? load_storage(dy + pixel * channels, filters) : (vec)0;
      const vec odd = pixel + 1 < pixels ? load_storage(dy + (pixel + 1) * channels, filters) : (vec)0;
      FETCH_FOR_LATER(dy + (pixel + CHUNK * SIDE) * channels);
      FETCH_FOR_LATER(dy + (pixel + 1 + CHUNK * SIDE) * channels);
      sum += even + odd;
      rows[k] = as_uint16(even) >> 16 | as_uint16(odd);
    }
    transpose(rows);
    UNROLL for (int i = 0; i < 16; ++i) to[i] = rows[i];
  }
  *dbias += sum;
}

INLINE void pair_lines(global const storage* values, const Slice* slice, bool is_safe, uint16* square) {
  for (int k = 0; k < 16; ++k) {
    const Line even = load_line(values, slice, 2 * k, is_safe), odd = load_line(values, slice, 2 * k + 1, is_safe);
    UNROLL for (int j = 0; j < 2; ++j) square[16 * j + k] = paired(even.halves[j], odd.halves[j]);
  }
}

APART void gather_slice(const Source* source, const Corners* corners, int steps, Cursor place, uint16* to) {
  for (int step = 0; step < steps; ++step, to += SQUARE) {
    Slice slice;
    aim_at_slice(&slice, source, corners + step, place);
    if (LIKELY(slice.is_safe))
      pair_lines(source->values, &slice, true, to);
    else
      pair_lines(source->values, &slice, false, to);
    fetch_after_slice(source, &slice, place, CHUNK * SIDE);
  }
}

// The pixels that fill up the last step lie in the padding.
APART void place_chunk(const Source* source, int first, int pixels, Corners* corners) {
  const Axis y = source->y, x = source->x;
  const Corner nowhere = {-(1 << 30), 0, 0};
  Cursor place = cursor_at(first, y.count, x.count);
  for (int step = 0; step * SIDE < pixels; ++step) {
    for (int i = 0; i < SIDE; ++i, advance(&place)) {
      const bool exists = step * SIDE + i < pixels;
      set_corner(corners + step, i,
                 exists ? corner_of(&y, &x, source->pitch, place.sample, place.y, place.x) : nowhere);
    }
  }
}

// Grid: blocks of slices, blocks of filters, splits. dy has `channels`, one for each filter.
CPU_KERNEL void pair_gradient(global const StepState* state, global const storage* source, global const storage* dy,
                              global float* splits, AXIS_PARAMETERS(y), AXIS_PARAMETERS(x), int pitch, int run,
                              int channels, int size, int block_slices, int block_filters, int split_pixels) {
  const Source from = {source, AXIS(y), AXIS(x), pitch, run, size};
  const int begin = get_group_id(2) * split_pixels;
  const int end = begin + min(split_pixels, state->live * y_destination * x_destination - begin);
  if (begin >= end) return;
  const int run_slices = ceil_div(run, SIDE), first_slice = get_group_id(0) * block_slices;
  const int slices = min(block_slices, y_taps * x_taps * run_slices - first_slice);
  const int first_filter = get_group_id(1) * block_filters, filters = min(block_filters, channels - first_filter);
  const int tiles = ceil_div(filters, SIDE);

  vec sums[MOST_SLICES][MOST_FILTERS][2], dbias[MOST_FILTERS / 16];
  uint16 a[MOST_FILTERS / SIDE][CHUNK * SQUARE], b[CHUNK * SQUARE];
  Corners corners[CHUNK];
  int b_squares[CHUNK];
  for (int i = 0; i < CHUNK; ++i) b_squares[i] = i;
  for (int i = 0; i < MOST_FILTERS / 16; ++i) dbias[i] = 0;
  for (int i = 0; i < slices; ++i)
    for (int filter = 0; filter < tiles * SIDE; ++filter) sums[i][filter][0] = sums[i][filter][1] = 0;

  begin_products();
  for (int first = begin; first < end; first += CHUNK * SIDE) {
    const int pixels = min(CHUNK * SIDE, end - first), steps = ceil_div(pixels, SIDE);
    place_chunk(&from, first, pixels, corners);
    for (int part = 0; part < 2 * tiles; ++part) {
      transpose_dy(dy + (size_t)first * channels + first_filter + 16 * part, pixels, channels, filters - 16 * part,
                   a[part / 2] + part % 2 * 16, dbias + part);
    }
    Cursor slice = cursor_at(first_slice, x_taps, run_slices);
    for (int i = 0; i < slices; ++i, advance(&slice)) {
      gather_slice(&from, corners, steps, slice, b);
      for (int t = 0; t < tiles; ++t)
        multiply_pairs(sums[i][t * SIDE], 2, filters - t * SIDE, a[t], b, b_squares, steps, 0);
    }
  }
  end_products();

  const size_t depth = y_taps * x_taps * run;
  splits += get_group_id(2) * channels * (depth + 1);
  for (int i = 0; i < slices; ++i) {
    const int tap = (first_slice + i) / run_slices, channel = (first_slice + i) % run_slices * SIDE;
    for (int filter = 0; filter < filters; ++filter) {
      global float* to = splits + (first_filter + filter) * depth + tap * run + channel;
      EACH_VECTOR(min(SIDE, run - channel)) store(to + c, sums[i][filter][v], left);
    }
  }
  if (first_slice == 0) EACH_VECTOR(filters) store(splits + channels * depth + first_filter + c, dbias[v], left);
}

// Adds up `count` floats from `first` on of the live splits, in order. Grid: blocks.
CPU_KERNEL void add_splits(global const StepState* state, global const float* splits, global float* result, int first,
                           int count, int block, int split_size, int sample_pixels, int split_pixels) {
  const int start = get_group_id(0) * block, live = ceil_div(state->live * sample_pixels, split_pixels);
  EACH_VECTOR(min(block, count - start)) {
    vec sum = 0;
    for (long split = 0; split < live; ++split) sum += load(splits + split * split_size + first + start + c, left);
    store(result + start + c, sum, left);
  }
}
