// Between weights and panels. Panels are [group][panel][depth][PANEL], where depth counts through the taps and the
// run of channels in each; columns past a group's last are zero.
#include "cpu/axis.cl"
#include "cpu/tile.cl"

#define PACK_BLOCK (PACK_DEPTH * VECTORS)

// Grid: blocks of depth, panels, groups. Also clears `zeros`, at which the rows of a padding tap are aimed.
CPU_KERNEL void pack_weights(global const float* weights, global vec* panels, global vec* zeros, int columns, int taps,
                         int run, int group_stride, int column_stride, int tap_stride, int run_stride) {
  const int first = get_group_id(0) * PACK_DEPTH, panel = get_group_id(1), group = get_group_id(2);
  const int count = min(PACK_DEPTH, taps * run - first), width = min(PANEL, columns - panel * PANEL);
  if (first == 0 && panel == 0 && group == 0)
    for (int v = 0; v < MOST_RUN / WIDTH; ++v) zeros[v] = 0;

  global const float* from = weights + group * group_stride + panel * PANEL * column_stride;
  global vec* to = panels + ((group * get_num_groups(1) + panel) * taps * run + first) * VECTORS;
  if (column_stride == 1) {
    Cursor place = cursor_at(first, taps, run);
    for (int k = 0; k < count; ++k, advance(&place)) {
      global const float* row = from + place.y * tap_stride + place.x * run_stride;
      for (int j = 0; j < VECTORS; ++j) to[k * VECTORS + j] = load(row + j * WIDTH, width - j * WIDTH);
    }
    return;
  }
  // Otherwise a column is one filter, whose depth is contiguous.
  for (int column = 0; column < PANEL; ++column) {
    global float* lane = (global float*)to + column;
    for (int k = 0; k < count; ++k) lane[k * PANEL] = column < width ? from[column * column_stride + first + k] : 0;
  }
}

// Adds up the live splits of a weight gradient, in order. Each is a set of panels with one more row of depth, which
// holds the bias's gradient. Grid: blocks of depth, panels, groups.
CPU_KERNEL void unpack_gradient(global const StepState* state, global const vec* splits, global float* dweight,
                            global float* dbias, int columns, int depth, int sample_pixels, int split_pixels) {
  const int first = get_group_id(0) * PACK_DEPTH, panel = get_group_id(1), group = get_group_id(2);
  const int count = min(PACK_DEPTH, depth + 1 - first), width = min(PANEL, columns - panel * PANEL);
  const size_t split_size = get_num_groups(2) * get_num_groups(1) * (depth + 1) * VECTORS;
  global const vec* from = splits + ((group * get_num_groups(1) + panel) * (depth + 1) + first) * VECTORS;

  Lanes sums[PACK_BLOCK];
  for (int v = 0; v < count * VECTORS; ++v) sums[v].all = 0;
  for (int split = ceil_div(state->live * sample_pixels, split_pixels); split > 0; --split, from += split_size)
    for (int v = 0; v < count * VECTORS; ++v) sums[v].all += from[v];

  const int weights = min(count, depth - first);
  for (int column = 0; column < width; ++column) {
    const size_t filter = group * columns + panel * PANEL + column;
    const Lanes* lanes = sums + column / WIDTH;
    for (int k = 0; k < weights; ++k) dweight[filter * depth + first + k] = lanes[k * VECTORS].lane[column % WIDTH];
    if (dbias && weights < count) dbias[filter] = lanes[weights * VECTORS].lane[column % WIDTH];
  }
}

// Gives an image its padding for real, so that a whole row of a window is one run. Grid: padded rows, samples.
CPU_KERNEL void pad_image(global const StepState* state, global const float* image, global float* padded, int height,
                      int row_floats, int pad_top, int pad_floats, int padded_floats) {
  const int y = (int)get_group_id(0) - pad_top, sample = get_group_id(1);
  if (sample >= state->live) return;
  global float* to = padded + (sample * get_num_groups(0) + get_group_id(0)) * padded_floats;
  for (int i = 0; i < padded_floats; ++i) to[i] = 0;
  if (!within(y, height)) return;
  global const float* from = image + (sample * height + y) * row_floats;
  const int count = min(row_floats, padded_floats - pad_floats);
  for (int i = 0; i < count; ++i) to[pad_floats + i] = from[i];
}
