// Each pass of a convolution as products C[row][column] = sum over k of A(row, k) * B(column, k), one for each batch.
//
//   pass             batch           row                   column              k
//   forward          group           output pixel          filter              tap, channel
//   data gradient    group, phase    input pixel of phase  channel             tap of phase, filter
//   weight gradient  group           filter                tap, channel        live output pixel
//
// A phase is the input pixels at one offset within the stride. They all meet the same taps, and skip the others.
// An operand's "along k" says which of its two indices is contiguous in memory. Indices wrap where they are not used.
#include "common/step_state.cl"
#include "portable/runs.cl"

#define GROUP_CHANNELS (IN_C / GROUPS)
#define GROUP_FILTERS (OUT_C / GROUPS)
#define FILTER_SIZE (WINDOW_H * WINDOW_W * GROUP_CHANNELS)

typedef struct {
  uint index;
  bool inside;
} Element;

typedef struct {
  uint count, first;  // along one axis: how many taps meet a phase, and the first of them
  uint shift;         // that tap reads the output at the pixel's place in its phase, plus this
} PhaseTaps;

typedef struct {
  uint group, depth;
  uint phase_y, phase_x;
  PhaseTaps down, across;
} Batch;

INLINE Element always(uint index) {
  const Element element = {index, true};
  return element;
}

// What an output pixel's window holds at one place in a filter.
INLINE Element patch_element(uint group, uint pixel, uint place) {
  if (POINTWISE) return always(pixel * IN_C + group * GROUP_CHANNELS + place);
  const uint top = pixel / OUT_W % OUT_H * STRIDE_H - PAD_TOP, left = pixel % OUT_W * STRIDE_W - PAD_LEFT;
  const uint corner = ((pixel / (OUT_H * OUT_W) * IN_H + top) * IN_W + left) * IN_C + group * GROUP_CHANNELS;
  const uint tap = place / GROUP_CHANNELS, down = tap / WINDOW_W * DILATION_H, across = tap % WINDOW_W * DILATION_W;
  const Element element = {corner + ((down * IN_W + across) * IN_C + place % GROUP_CHANNELS),
                           (top + down < IN_H) & (left + across < IN_W)};
  return element;
}

#if PASS_FORWARD
#define A_ALONG_K true
#define B_ALONG_K true
#define A_WHOLE_QUADS (GROUP_CHANNELS % 4 == 0)
#define B_WHOLE_QUADS (FILTER_SIZE % 4 == 0)
#define RESULT_CHANNELS OUT_C

INLINE Batch batch_of(uint index, uint live) {
  const Batch batch = {index, FILTER_SIZE};
  return batch;
}
INLINE Element a_element(Batch batch, uint row, uint k) { return patch_element(batch.group, row, k); }
INLINE Element b_element(Batch batch, uint column, uint k) {
  return always((batch.group * GROUP_FILTERS + column) * FILTER_SIZE + k);
}
INLINE Element c_element(Batch batch, uint row, uint column) {
  return always(row * OUT_C + batch.group * GROUP_FILTERS + column);
}

#elif PASS_DATA_GRADIENT
#define A_ALONG_K true
#define B_ALONG_K false
#define A_WHOLE_QUADS (GROUP_FILTERS % 4 == 0)
#define B_WHOLE_QUADS (GROUP_CHANNELS % 4 == 0)
#define RESULT_CHANNELS IN_C
#define PHASE_H ((IN_H + STRIDE_H - 1) / STRIDE_H)
#define PHASE_W ((IN_W + STRIDE_W - 1) / STRIDE_W)

// The taps of a phase lie `step` apart.
INLINE PhaseTaps taps_of_phase(int position, int window, int stride, int dilation, int step) {
  PhaseTaps taps = {0, 0, 0};
  for (int tap = 0; tap < step && tap < window; ++tap) {
    if ((position - tap * dilation) % stride != 0) continue;
    taps.count = (window - tap + step - 1) / step;
    taps.first = tap;
    taps.shift = (position - tap * dilation) / stride;
  }
  return taps;
}

INLINE Batch batch_of(uint index, uint live) {
  const uint phase_y = index / STRIDE_W % STRIDE_H, phase_x = index % STRIDE_W;
  const PhaseTaps down = taps_of_phase(phase_y + PAD_TOP, WINDOW_H, STRIDE_H, DILATION_H, TAP_STEP_H);
  const PhaseTaps across = taps_of_phase(phase_x + PAD_LEFT, WINDOW_W, STRIDE_W, DILATION_W, TAP_STEP_W);
  const Batch batch = {index / (STRIDE_H * STRIDE_W), down.count * across.count * GROUP_FILTERS, phase_y, phase_x,
                       down, across};
  return batch;
}

// Which of the phase's taps `k` belongs to: y counts down and x across.
INLINE uint2 tap_at(Batch batch, uint k) {
  const uint tap = k / GROUP_FILTERS, width = batch.across.count > 0 ? batch.across.count : 1;
  return (uint2)(tap % width, tap / width);
}

INLINE Element a_element(Batch batch, uint row, uint k) {
  if (POINTWISE) return always(row * OUT_C + batch.group * GROUP_FILTERS + k);
  const uint2 tap = tap_at(batch, k);
  const uint y = row / PHASE_W % PHASE_H + batch.down.shift, up = tap.y * (TAP_STEP_H * DILATION_H / STRIDE_H);
  const uint x = row % PHASE_W + batch.across.shift, back = tap.x * (TAP_STEP_W * DILATION_W / STRIDE_W);
  const uint corner = ((row / (PHASE_H * PHASE_W) * OUT_H + y) * OUT_W + x) * OUT_C + batch.group * GROUP_FILTERS;
  const Element element = {corner + (k % GROUP_FILTERS - (up * OUT_W + back) * OUT_C),
                           (y - up < OUT_H) & (x - back < OUT_W)};
  return element;
}
INLINE Element b_element(Batch batch, uint column, uint k) {
  if (POINTWISE) return always((batch.group * GROUP_FILTERS + k) * FILTER_SIZE + column);
  const uint2 tap = tap_at(batch, k);
  const uint r = batch.down.first + tap.y * TAP_STEP_H, s = batch.across.first + tap.x * TAP_STEP_W;
  return always((batch.group * GROUP_FILTERS + k % GROUP_FILTERS) * FILTER_SIZE + (r * WINDOW_W + s) * GROUP_CHANNELS +
                column);
}
INLINE Element c_element(Batch batch, uint row, uint column) {
  if (STRIDE_H * STRIDE_W == 1) return always(row * IN_C + batch.group * GROUP_CHANNELS + column);
  const uint y = row / PHASE_W % PHASE_H * STRIDE_H + batch.phase_y, x = row % PHASE_W * STRIDE_W + batch.phase_x;
  const Element element = {
      ((row / (PHASE_H * PHASE_W) * IN_H + y) * IN_W + x) * IN_C + batch.group * GROUP_CHANNELS + column,
      !overhangs(y, IN_H, STRIDE_H) && !overhangs(x, IN_W, STRIDE_W)};
  return element;
}

#else
#define A_ALONG_K false
#define B_ALONG_K false
#define A_WHOLE_QUADS (GROUP_FILTERS % 4 == 0)
#define B_WHOLE_QUADS (GROUP_CHANNELS % 4 == 0)

INLINE Batch batch_of(uint index, uint live) {
  const Batch batch = {index, live * (OUT_H * OUT_W)};
  return batch;
}
INLINE Element a_element(Batch batch, uint row, uint k) { return always(k * OUT_C + batch.group * GROUP_FILTERS + row); }
INLINE Element b_element(Batch batch, uint column, uint k) { return patch_element(batch.group, k, column); }
INLINE Element c_element(Batch batch, uint row, uint column) {
  return always((batch.group * GROUP_FILTERS + row) * FILTER_SIZE + column);
}
#endif
