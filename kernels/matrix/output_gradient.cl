// dy as an operand of a weight gradient: panels of 64 filters, with a line for each of a step's pixels.
// The includer defines FILTERS, the tile's count of them.
#define FILTER_PANELS ((FILTERS + 63) / 64)

#define WEIGHT_GRADIENT_PARAMETERS                                                                                   \
  __global const ushort *restrict x, __global const ushort *restrict second_part, __global const ushort *restrict dy, \
      __global float *dweight, __global float *dbias, uint bias_offset, uint split_stride,                           \
      __global const StepState *restrict state

INLINE bool has_filters(void) { return FILTERS >= 64 || own_chunk() * 8 < FILTERS; }

INLINE Source gradient_source(uint pixel, bool live, uint filter) {
  return (Source){pixel * OUT_C + filter, live && (OUT_C % FILTERS == 0 || filter < OUT_C)};
}

INLINE void load_gradient_line(Shared stage, __global const ushort* dy, int pass, uint pixel, bool live,
                               uint first_filter) {
  if (!has_line(pass, DEPTH) || !has_filters()) return;
  UNROLLED for (int panel = 0; panel < FILTER_PANELS; ++panel) {
    LOAD_CHUNK(own_place(stage + panel * PANEL_BYTES, pass), dy, OUT_C, false,
               gradient_source(pixel, live, first_filter + panel * 64 + own_chunk() * 8 + lane))
  }
}

INLINE void load_gradient(Shared stage, __global const ushort* dy, uint step, uint live_pixels, uint first_filter) {
  UNROLLED for (int pass = 0; pass < PASSES(DEPTH); ++pass) {
    const uint pixel = step * DEPTH + own_line(pass);
    load_gradient_line(stage, dy, pass, pixel, pixel < live_pixels, first_filter);
  }
}
