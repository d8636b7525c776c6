// What the host asks of the device for each row of a micro-batch. It mirrors core/data/images/staging.hpp.
//
// work: a Job for each row | filters, pixels, planes and JPEG scans from the host | scratch
//
// Every place is in bytes from the start of `work`. The third axis of each kernel's grid is the row.
#ifndef DATA_JOBS
#define DATA_JOBS
#include "common/types.cl"

enum { NO_JOB, PIXELS_JOB, PLANES_JOB, JPEG_JOB };

typedef struct {
  int top, left, height, width;
} Box;

// At `filter` are the first input of each output, and then `taps` weights for each output.
typedef struct {
  uint filter, taps;
} Pass;

// A JPEG's Y, Cb and Cr, from the corner of some MCU on.
typedef struct {
  int height, width;           // from there to the image's far edges, which the planes need not reach
  int luma_across, luma_down;  // samples for each of chroma; 0 for gray
  uint luma, blue, red;
  uint luma_stride, pair_stride;  // from an even line of Y to the next line, and to the next even one
  uint chroma_stride;
} Planes;

typedef struct {
  uint kind;
  uint pixels, stride, channels;  // what is resized. Unless the host sent pixels, it is scratch
  Pass down, across;
  uint down_first;
  Planes planes;
  Box part;                 // of the planes, that becomes `pixels`
  uint scan, block_starts;  // see jpeg/decode.cl
  Box mcus;                 // that the planes hold
} Job;

INLINE Job own_job(__global const uchar* work) { return ((__global const Job*)work)[get_global_id(2)]; }

#endif
