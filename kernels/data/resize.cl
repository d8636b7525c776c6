// core/data/images/resize.cpp's arithmetic, with both passes at once: an item takes the first pass only where its own
// pixel needs it.
//
// stored: [row][height][width][CHANNELS] of 16 bits, with rows `row_values` apart
#include "data/jobs.cl"

#define WEIGHT_BITS 22

// The inputs of one output along one axis.
typedef struct {
  __global const uint* weights;
  uint start, step, count;  // the first two in bytes
} Taps;

INLINE Taps taps_of(__global const uchar* work, Pass pass, int outputs, int output, uint step) {
  __global const uint* filter = (__global const uint*)(work + pass.filter);
  const Taps taps = {filter + outputs + output * pass.taps, filter[output] * step, step, pass.taps};
  return taps;
}

INLINE uint3 to_levels(uint3 sums) { return min((sums + (1U << (WEIGHT_BITS - 1))) >> WEIGHT_BITS, (uint3)255); }

INLINE uint3 resized_pixel(__global const uchar* pixels, bool is_gray, Taps first, Taps second) {
  uint3 sums = 0;
  __global const uchar* line = pixels + first.start + second.start;
  for (uint outer = 0; outer < second.count; ++outer, line += second.step) {
    uint3 line_sums = 0;
    __global const uchar* in = line;
    for (uint inner = 0; inner < first.count; ++inner, in += first.step) {
      line_sums += (is_gray ? (uint3)in[0] : (uint3)(in[0], in[1], in[2])) * first.weights[inner];
    }
    sums += to_levels(line_sums) * second.weights[outer];
  }
  return to_levels(sums);
}

__kernel void resize(__global const uchar* restrict work, __global ushort* restrict stored, ulong row_values,
                     int height, int width) {
  const Job job = own_job(work);
  const int y = get_global_id(1);
  if (job.kind == NO_JOB || y >= height) return;
  const Taps down = taps_of(work, job.down, height, y, job.stride);
  __global ushort* out = stored + get_global_id(2) * row_values + (uint)(y * width * CHANNELS);
  for (int x = get_global_id(0); x < width; x += get_global_size(0)) {
    const Taps across = taps_of(work, job.across, width, x, job.channels);
    const Taps first = job.down_first ? down : across, second = job.down_first ? across : down;
    const uint3 levels = job.channels == 1 ? resized_pixel(work + job.pixels, true, first, second)
                                           : resized_pixel(work + job.pixels, false, first, second);
    out[x * CHANNELS] = levels.x * 257;
#if CHANNELS == 3
    out[x * CHANNELS + 1] = levels.y * 257;
    out[x * CHANNELS + 2] = levels.z * 257;
#endif
  }
}
