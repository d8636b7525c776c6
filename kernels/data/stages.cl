// Augmentation as a chain of functions: stage_N(view, y, x) is a pixel after N stages, and asks stage_N-1 for what it
// needs. The host lists the chain in STAGES, as in `SHIFT(0, 1) FLIP(1, 2)`. No image between stages is ever stored.
//
// stored: [image][height][width][CHANNELS] of SOURCE, in which FULL_SCALE stands for 1. With
// TARGET_CHANNELS, each image is padded to whole floats and followed by [TARGET_CHANNELS][height][width] of them.
#ifndef DATA_STAGES
#define DATA_STAGES
#include "common/types.cl"

// These mirror core/data/feed/augment.hpp.
typedef struct {
  int top, left, height, width;
  float amount;
} Region;
typedef struct {
  float brightness, contrast, saturation, mean_gray;
} Jitter;
typedef union {
  Region region;
  Jitter jitter;
} Draw;

typedef struct {
  uint image;
#if STAGE_COUNT > 0
  Draw draws[STAGE_COUNT];
#endif
} Record;

// Up to four channels of one sample.
typedef struct {
  __global const SOURCE* stored;
  __global const Record* record;
  int height, width, first_channel;
  float4 mean;
} View;

#define LOAD_CHANNELS(values, first)                                                                   \
  (float4)((float)(values)[first], (first) + 1 < CHANNELS ? (float)(values)[(first) + 1] : 0.0f,       \
           (first) + 2 < CHANNELS ? (float)(values)[(first) + 2] : 0.0f,                               \
           (first) + 3 < CHANNELS ? (float)(values)[(first) + 3] : 0.0f)

INLINE uint floats_of_image(View v) { return (v.height * v.width * CHANNELS * sizeof(SOURCE) + 3) / 4; }

INLINE __global const SOURCE* image_of(View v) {
#if TARGET_CHANNELS
  const ulong floats = floats_of_image(v) + v.height * v.width * TARGET_CHANNELS;
  return (__global const SOURCE*)((__global const float*)v.stored + v.record->image * floats);
#else
  return v.stored + (ulong)v.record->image * (uint)(v.height * v.width * CHANNELS);
#endif
}

INLINE float4 stage_0(View v, int y, int x) {
  __global const SOURCE* image = image_of(v);
  return LOAD_CHANNELS(image + (y * v.width + x) * CHANNELS, v.first_channel) / (float)FULL_SCALE;
}

INLINE bool within(int place, int first, int count) { return (uint)(place - first) < (uint)count; }
INLINE bool covers(Region r, int y, int x) { return within(y, r.top, r.height) & within(x, r.left, r.width); }

// Where output pixel `place` of `size` falls among `count` input pixels. A crop is never larger than its output, so
// antialiased bilinear resizing is plain bilinear here.
INLINE float zoomed_place(int place, int size, int count) {
  return clamp((place + 0.5f) * count / size - 0.5f, 0.0f, count - 1.0f);
}

// The sum of a pixel's channels, each weighted by its part in the gray level.
INLINE float gray_part(float4 p) {
  return CHANNELS == 3 ? 0.299f * p.x + 0.587f * p.y + 0.114f * p.z : (p.x + p.y + p.z + p.w) / CHANNELS;
}

// Floats have no known range, so only integer pixels are kept inside theirs.
INLINE float4 in_range(float4 p) { return FULL_SCALE > 1 ? clamp(p, 0.0f, 1.0f) : p; }

INLINE float4 jittered(float4 p, Jitter j) {
  p = in_range(p * j.brightness);
  p = in_range(j.mean_gray + (p - j.mean_gray) * j.contrast);
  return CHANNELS == 3 ? in_range(gray_part(p) + (p - gray_part(p)) * j.saturation) : p;
}

#define STAGE(number) INLINE float4 stage_##number(View v, int y, int x)

// Moves the image by (top, left) over black. It always loads, from inside the image, so that loads can overlap.
#define SHIFT(before, after)                                                                     \
  STAGE(after) {                                                                                 \
    y += v.record->draws[before].region.top;                                                     \
    x += v.record->draws[before].region.left;                                                    \
    const float4 p = stage_##before(v, clamp(y, 0, v.height - 1), clamp(x, 0, v.width - 1));     \
    return (within(y, 0, v.height) & within(x, 0, v.width)) ? p : (float4)0;                     \
  }

// Stretches the region over the whole image.
#define ZOOM(before, after)                                                                      \
  STAGE(after) {                                                                                 \
    const Region r = v.record->draws[before].region;                                             \
    const float row = zoomed_place(y, v.height, r.height), column = zoomed_place(x, v.width, r.width); \
    float4 sum = 0;                                                                              \
    for (int corner = 0; corner < 4; ++corner) {                                                 \
      const int i = (int)row + corner / 2, j = (int)column + corner % 2;                         \
      sum += (1 - fabs(row - i)) * (1 - fabs(column - j)) *                                      \
             stage_##before(v, r.top + min(i, r.height - 1), r.left + min(j, r.width - 1));      \
    }                                                                                            \
    return sum;                                                                                  \
  }

// Mirrors the image if `amount` is 1.
#define FLIP(before, after) \
  STAGE(after) { return stage_##before(v, y, v.record->draws[before].region.amount > 0 ? v.width - 1 - x : x); }

#define CUTOUT(before, after)                                          \
  STAGE(after) {                                                       \
    const float4 p = stage_##before(v, y, x);                          \
    return covers(v.record->draws[before].region, y, x) ? v.mean : p;  \
  }

#define JITTER(before, after) \
  STAGE(after) { return jittered(stage_##before(v, y, x), v.record->draws[before].jitter); }

// Lays `amount` of the next record's image over the region.
#define BLEND(before, after)                                             \
  STAGE(after) {                                                         \
    const Region r = v.record->draws[before].region;                     \
    const float4 p = stage_##before(v, y, x);                            \
    if (!covers(r, y, x)) return p;                                      \
    ++v.record;                                                          \
    return (1 - r.amount) * p + r.amount * stage_##before(v, y, x);      \
  }

STAGES

#define PASTE(a, b) a##b
#define AFTER_STAGES(count) PASTE(stage_, count)

#endif
