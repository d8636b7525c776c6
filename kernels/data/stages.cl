// Augmentation as a chain of functions: stage_N(view, y, x) is a pixel after N stages, and asks stage_N-1 for what it
// needs. The host lists the chain in STAGES, as in `SHIFT(0, 1) FLIP(1, 2)`. No image between stages is ever stored.
//
// stored: [image][height][width][CHANNELS] of SOURCE, in which FULL_SCALE stands for 1. With
// TARGET_CHANNELS, each image is padded to whole floats and followed by [TARGET_CHANNELS][height][width] of them.
#ifndef DATA_STAGES
#define DATA_STAGES
#include "common/random.cl"
#include "data/tones.cl"

// These mirror core/data/feed/draws.hpp.
typedef struct {
  int top, left, height, width;
  float amount;
  uint noise_key;
} Region;
typedef struct {
  float brightness, contrast, saturation, mean_gray;
} Jitter;
typedef struct {
  float to_x[3], to_y[3];
} Warp;
typedef union {
  Region region;
  Jitter jitter;
  Warp warp;
  Tone tone;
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
  float4 mean, scale;
  __global const uchar* tables;  // [table][CHANNELS][LEVELS]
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

INLINE bool inside(View v, int y, int x) { return within(y, 0, v.height) & within(x, 0, v.width); }

// Mirrors a place beyond the ends about the first or the last pixel.
INLINE int reflected(int place, int size) { return size - 1 - (int)abs(size - 1 - (int)abs(place)); }

// As (x, y). fma rounds alike in every kernel, so an image and its mask take the same pixel. A place far outside is
// brought near enough to fit an int.
INLINE float2 warped_place(View v, Warp w, int y, int x) {
  const float across = x, down = y;
  return (float2)(clamp(fma(w.to_x[0], across, fma(w.to_x[1], down, w.to_x[2])), -2.0f, v.width + 1.0f),
                  clamp(fma(w.to_y[0], across, fma(w.to_y[1], down, w.to_y[2])), -2.0f, v.height + 1.0f));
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

// Turns an RGB pixel about the colour circle, and keeps its value and saturation.
INLINE float4 hue_turned(float4 p, float turns) {
  const float high = fmax(p.x, fmax(p.y, p.z)), chroma = high - fmin(p.x, fmin(p.y, p.z));
  if (chroma == 0) return p;
  const float sixths = high == p.x   ? (p.y - p.z) / chroma
                       : high == p.y ? 2 + (p.z - p.x) / chroma
                                     : 4 + (p.x - p.y) / chroma;
  float4 k = sixths + 6 * turns + (float4)(5, 3, 1, 0);
  k -= 6 * floor(k / 6);
  return high - chroma * clamp(fmin(k, 4 - k), 0.0f, 1.0f);
}

// Standard normal values for one pixel, by Box and Muller's method.
INLINE float4 noise_at(View v, uint key, int y, int x) {
  const ulong first = extend_key(key, (y * v.width + x) * CHANNELS + v.first_channel), second = mix_bits(first);
  const float2 radius = sqrt(-2 * log(1 - (float2)(uniform_from(first), uniform_from(second))));
  const float2 angle = 2 * (float2)(uniform_from(first << 24), uniform_from(second << 24));
  return (float4)(radius * cospi(angle), radius * sinpi(angle));
}

// `around` is the sum of the 3x3 pixels about p, or nine times p at the image's border.
INLINE float4 toned(View v, Tone tone, float4 p, float4 around) {
  if (tone.op >= BRIGHTNESS) return looked_up(p, v.tables + tone.table * (CHANNELS * LEVELS));
  if (tone.op == UNCHANGED) return p;
  const float4 gray = CHANNELS == 3 ? (float4)gray_part(p) : p, plain = tone.op == COLOR ? gray : (around + 4 * p) / 13;
  return clamp(plain + (p - plain) * tone.amount, 0.0f, 1.0f);
}

#define STAGE(number) INLINE float4 stage_##number(View v, int y, int x)

// Moves the image by (top, left) over black. It always loads, from inside the image, so that loads can overlap.
#define SHIFT(before, after)                                                                     \
  STAGE(after) {                                                                                 \
    y += v.record->draws[before].region.top;                                                     \
    x += v.record->draws[before].region.left;                                                    \
    const float4 p = stage_##before(v, clamp(y, 0, v.height - 1), clamp(x, 0, v.width - 1));     \
    return inside(v, y, x) ? p : (float4)0;                                                      \
  }

// The same, over the image's mirror images.
#define REFLECT(before, after)                                                                   \
  STAGE(after) {                                                                                 \
    const Region r = v.record->draws[before].region;                                             \
    return stage_##before(v, reflected(y + r.top, v.height), reflected(x + r.left, v.width));    \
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

#define VERTICAL_FLIP(before, after) \
  STAGE(after) { return stage_##before(v, v.record->draws[before].region.amount > 0 ? v.height - 1 - y : y, x); }

// An affine transform over black, which takes the nearest pixel.
#define WARP(before, after)                                                                      \
  STAGE(after) {                                                                                 \
    const int2 at = convert_int2(rint(warped_place(v, v.record->draws[before].warp, y, x)));     \
    return inside(v, at.y, at.x) ? stage_##before(v, at.y, at.x) : (float4)0;                    \
  }

// The same, between the four nearest.
#define SMOOTH_WARP(before, after)                                                               \
  STAGE(after) {                                                                                 \
    const float2 at = warped_place(v, v.record->draws[before].warp, y, x);                       \
    float4 sum = 0;                                                                              \
    for (int corner = 0; corner < 4; ++corner) {                                                 \
      const int i = (int)floor(at.y) + corner / 2, j = (int)floor(at.x) + corner % 2;            \
      const float weight = (1 - fabs(at.y - i)) * (1 - fabs(at.x - j));                          \
      if (weight > 0 && inside(v, i, j)) sum += weight * stage_##before(v, i, j);                \
    }                                                                                            \
    return sum;                                                                                  \
  }

#define CUTOUT(before, after)                                          \
  STAGE(after) {                                                       \
    const float4 p = stage_##before(v, y, x);                          \
    return covers(v.record->draws[before].region, y, x) ? v.mean : p;  \
  }

// Fills the region with what is `amount` once normalised, or with noise if it has a key.
#define ERASE(before, after)                                                                     \
  STAGE(after) {                                                                                 \
    const Region r = v.record->draws[before].region;                                             \
    if (!covers(r, y, x)) return stage_##before(v, y, x);                                        \
    return v.mean + (r.noise_key ? noise_at(v, r.noise_key, y, x) : (float4)r.amount) / v.scale; \
  }

#define JITTER(before, after) \
  STAGE(after) { return jittered(stage_##before(v, y, x), v.record->draws[before].jitter); }

#define HUE(before, after) \
  STAGE(after) { return hue_turned(stage_##before(v, y, x), v.record->draws[before].region.amount); }

// The stage before is inlined just once: the loop ends at the pixel itself, and only sharpening visits the others.
#define TONE(before, after)                                                                      \
  STAGE(after) {                                                                                 \
    const Tone tone = v.record->draws[before].tone;                                              \
    const bool blurs = tone.op == SHARPNESS && inside(v, y - 1, x - 1) && inside(v, y + 1, x + 1); \
    float4 p = 0, sum = 0;                                                                       \
    for (int tap = blurs ? 5 : 13; tap < 14; ++tap) {                                            \
      p = stage_##before(v, y + tap % 9 / 3 - 1, x + tap % 3 - 1);                               \
      sum += p;                                                                                  \
    }                                                                                            \
    return toned(v, tone, p, blurs ? sum : 9 * p);                                               \
  }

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
