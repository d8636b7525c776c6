// From planes to pixels: libjpeg's "fancy" upsampling of chroma, which is bilinear, and its YCbCr in fixed point.
#include "data/jobs.cl"

// The chroma sample that is second nearest to a pixel, along an axis that has half as many of them.
INLINE int further_sample(int pixel, int pixels) { return clamp(pixel / 2 + pixel % 2 * 2 - 1, 0, (pixels - 1) / 2); }

INLINE int2 chroma_sample(__global const uchar* work, Planes planes, int y, int x) {
  const uint at = y * planes.chroma_stride + x;
  return (int2)(work[planes.blue + at], work[planes.red + at]);
}

// The place is within the planes.
INLINE int2 chroma_of_pixel(__global const uchar* work, Planes planes, int y, int x) {
  if (planes.luma_across == 1) return chroma_sample(work, planes, y, x);
  const int row = planes.luma_down == 2 ? y / 2 : y, other = further_sample(x, planes.width);
  const int2 nearer = 3 * chroma_sample(work, planes, row, x / 2) + chroma_sample(work, planes, row, other);
  // Rounding alternates between columns, so that it has no bias.
  if (planes.luma_down == 1) return (nearer + 1 + x % 2) >> 2;
  const int next = further_sample(y, planes.height);
  const int2 further = 3 * chroma_sample(work, planes, next, x / 2) + chroma_sample(work, planes, next, other);
  return (3 * nearer + further + 8 - x % 2) >> 4;
}

INLINE int3 rgb_of(int luma, int2 chroma) {
  const int3 fractions = (int3)(91881 * chroma.y, -22554 * chroma.x - 46802 * chroma.y, 116130 * chroma.x);
  return clamp(luma + ((fractions + 32768) >> 16), (int3)0, (int3)255);
}

__kernel void convert_colours(__global uchar* work) {
  const Job job = own_job(work);
  if (job.kind != PLANES_JOB && job.kind != JPEG_JOB) return;
  const Planes planes = job.planes;
  for (uint row = get_global_id(1); row < job.part.height; row += get_global_size(1)) {
    const uint y = job.part.top + row;
    __global const uchar* luma = work + planes.luma + y / 2 * planes.pair_stride + y % 2 * planes.luma_stride;
    __global uchar* out = work + job.pixels + row * job.stride;
    for (uint column = get_global_id(0); column < job.part.width; column += get_global_size(0)) {
      const uint x = job.part.left + column;
      const int3 rgb =
          planes.luma_across == 0 ? (int3)luma[x] : rgb_of(luma[x], chroma_of_pixel(work, planes, y, x) - 128);
      if (job.channels == 1) {
        out[column] = (rgb.x * 19595 + rgb.y * 38470 + rgb.z * 7471 + 32768) >> 16;  // as with_channels() does
      } else {
        vstore3(convert_uchar3(rgb), column, out);
      }
    }
  }
}
