// Between weights and panels. Panels are [group][panel][depth][PANEL], where depth counts through the taps and the
// run of channels in each; columns past a group's last are zero.
#ifndef CPU_PACK
#define CPU_PACK
#include "cpu/axis.cl"
#include "cpu/tile.cl"

#define PACK_BLOCK (PACK_DEPTH * VECTORS)

// Where a product's columns and depth lie in the weights.
typedef struct {
  int columns, taps, run, column_stride, tap_stride, run_stride;
} Filters;

#define FILTER_PARAMETERS int columns, int taps, int run, int column_stride, int tap_stride, int run_stride
#define FILTERS \
  { columns, taps, run, column_stride, tap_stride, run_stride }

// Steps [first, first + count) of one panel.
APART void gather_panel(const Filters* filters, global const storage* weights, int panel, int first, int count,
                        Lanes* to) {
  const int width = min(PANEL, filters->columns - panel * PANEL), column_stride = filters->column_stride;
  weights += panel * PANEL * column_stride;
  if (column_stride == 1) {
    Cursor place = cursor_at(first, filters->taps, filters->run);
    for (int k = 0; k < count; ++k, advance(&place)) {
      global const storage* row = weights + place.y * filters->tap_stride + place.x * filters->run_stride;
      FETCH(row + 2 * PANEL);
      for (int j = 0; j < VECTORS; ++j) to[k * VECTORS + j].all = load_storage(row + j * WIDTH, width - j * WIDTH);
    }
    return;
  }
  // Otherwise a column is one filter, whose depth is contiguous.
  if (width < PANEL)
    for (int v = 0; v < count * VECTORS; ++v) to[v].all = 0;
  for (int column = 0; column < width; ++column) {
    global const storage* filter = weights + column * column_stride + first;
    float* lane = (float*)to + column;
    for (int k = 0; k < count; k += LINE) FETCH(filter + k + PANEL * column_stride);
    for (int k = 0; k < count; ++k) lane[k * PANEL] = to_real(filter[k]);
  }
}

// Grid: panels, blocks of depth, groups. Also clears `zeros`, at which the rows of a padding tap are aimed.
CPU_KERNEL void pack_weights(global const storage* weights, global vec* panels, global vec* zeros, FILTER_PARAMETERS) {
  const int panel = get_group_id(0), first = get_group_id(1) * PACK_DEPTH, group = get_group_id(2);
  const int depth = taps * run, count = min(PACK_DEPTH, depth - first);
  if (first == 0 && panel == 0 && group == 0)
    for (int v = 0; v < MOST_RUN / WIDTH; ++v) zeros[v] = 0;

  const Filters filters = FILTERS;
  Lanes steps[PACK_BLOCK];
  gather_panel(&filters, weights + group * columns * depth, panel, first, count, steps);
  global vec* to = panels + ((group * get_num_groups(0) + panel) * depth + first) * VECTORS;
  for (int v = 0; v < count * VECTORS; ++v) to[v] = steps[v].all;
}

// Adds up the live splits of a weight gradient, in order. Each is a set of panels with one more row of depth, which
// holds the bias's gradient. Grid: blocks of depth, panels, groups.
CPU_KERNEL void unpack_gradient(global const StepState* state, global const vec* splits, global float* dweight,
                                global float* dbias, int columns, int depth, int sample_terms, int split_terms) {
  const int first = get_group_id(0) * PACK_DEPTH, panel = get_group_id(1), group = get_group_id(2);
  const int count = min(PACK_DEPTH, depth + 1 - first), width = min(PANEL, columns - panel * PANEL);
  const size_t split_size = get_num_groups(2) * get_num_groups(1) * (depth + 1) * VECTORS;
  global const vec* from = splits + ((group * get_num_groups(1) + panel) * (depth + 1) + first) * VECTORS;

  Lanes sums[PACK_BLOCK];
  for (int v = 0; v < count * VECTORS; ++v) sums[v].all = 0;
  for (int split = ceil_div(state->live * sample_terms, split_terms); split > 0; --split, from += split_size)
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
CPU_KERNEL void pad_image(global const StepState* state, global const storage* image, global storage* padded,
                          int height, int row_floats, int pad_top, int pad_floats, int padded_floats) {
  const int y = (int)get_group_id(0) - pad_top, sample = get_group_id(1);
  if (sample >= state->live) return;
  global storage* to = padded + (sample * get_num_groups(0) + get_group_id(0)) * padded_floats;
  for (int i = 0; i < padded_floats; ++i) to[i] = 0;
  if (!within(y, height)) return;
  global const storage* from = image + (sample * height + y) * row_floats;
  const int count = min(row_floats, padded_floats - pad_floats);
  for (int i = 0; i < count; ++i) to[pad_floats + i] = from[i];
}

#endif
