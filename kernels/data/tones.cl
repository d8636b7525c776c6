// The changes of tone in TrivialAugment and RandAugment, with torchvision's arithmetic for 8-bit images. Most map each
// level of a channel to another, so a table of LEVELS bytes for each channel describes them.
#ifndef DATA_TONES
#define DATA_TONES
#include "common/types.cl"

// These mirror core/data/feed/draws.hpp. The operations from BRIGHTNESS on have tables, and some need a histogram.
enum { UNCHANGED, COLOR, SHARPNESS, BRIGHTNESS, CONTRAST, POSTERIZE, SOLARIZE, AUTOCONTRAST, EQUALIZE };
typedef struct {
  int op;
  float amount;
  uint table;
} Tone;

#define LEVELS 256

INLINE bool needs_histogram(int op) { return op == CONTRAST || op >= AUTOCONTRAST; }

INLINE int level_of(float value) { return (int)rint(clamp(value, 0.0f, 1.0f) * (LEVELS - 1)) & (LEVELS - 1); }

INLINE float4 looked_up(float4 p, __global const uchar* table) {
  const float4 levels = (float4)(table[level_of(p.x)], CHANNELS == 3 ? table[LEVELS + level_of(p.y)] : 0,
                                 CHANNELS == 3 ? table[2 * LEVELS + level_of(p.z)] : 0, 0);
  return levels / (LEVELS - 1);
}

INLINE float mean_level(__local const uint* histogram, int pixels) {
  float sum = 0;
  for (int level = 0; level < LEVELS; ++level) sum += (float)histogram[level] * level;
  return sum / pixels;
}

// For one channel. `gray` is the mean level over all of them.
INLINE void fill_table(Tone tone, __local const uint* histogram, int pixels, float gray, __global uchar* table) {
  int lowest = 0, highest = LEVELS - 1;
  while (lowest < highest && histogram[lowest] == 0) ++lowest;
  while (lowest < highest && histogram[highest] == 0) --highest;
  const uint step = (pixels - histogram[highest]) / (LEVELS - 1);
  uint darker = 0;
  for (int level = 0; level < LEVELS; darker += histogram[level++]) {
    float result = level;
    if (tone.op == BRIGHTNESS) result = level * tone.amount;
    if (tone.op == CONTRAST) result = gray + (level - gray) * tone.amount;
    if (tone.op == POSTERIZE) result = level >> (int)tone.amount << (int)tone.amount;
    if (tone.op == SOLARIZE && level >= tone.amount) result = LEVELS - 1 - level;
    if (tone.op == AUTOCONTRAST && lowest < highest) result = (level - lowest) * (LEVELS - 1) / (highest - lowest);
    if (tone.op == EQUALIZE && step > 0) result = (darker + step / 2) / step;
    table[level] = (uchar)clamp(result, 0.0f, LEVELS - 1.0f);
  }
}

#endif
