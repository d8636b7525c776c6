// Max pooling's rule, and its choices: a byte for each output.
#ifndef CPU_MAXIMUM
#define CPU_MAXIMUM
#include "cpu/vector.cl"

typedef struct {
  vec value;
  ivec tap;
} Maximum;

typedef union {
  WIDE(uchar) all;
  uchar lane[WIDTH];
} ChoiceLanes;

typedef struct __attribute__((packed)) {
  WIDE(uchar) value;
} UnalignedChoice;

// The first of equals wins, and so does the first NaN.
INLINE void keep_larger(Maximum* maximum, vec value, int tap) {
  const ivec wins = ~(value <= maximum->value) & (maximum->value == maximum->value);
  maximum->value = wins ? value : maximum->value;
  maximum->tap = wins ? (ivec)tap : maximum->tap;
}

APART void load_short_choice(ChoiceLanes* to, global const uchar* from, int count) {
  for (int i = 0; i < WIDTH; ++i) to->lane[i] = i < count ? from[i] : 0;
}

APART void store_short_choice(global uchar* to, const ChoiceLanes* from, int count) {
  for (int i = 0; i < count; ++i) to[i] = from->lane[i];
}

INLINE ivec load_choice(global const uchar* from, int count) {
  if (count >= WIDTH) return CONVERT(int, ((global const UnalignedChoice*)from)->value);
  ChoiceLanes lanes;
  load_short_choice(&lanes, from, count);
  return CONVERT(int, lanes.all);
}

INLINE void store_choice(global uchar* to, ivec tap, int count) {
  if (count >= WIDTH) {
    ((global UnalignedChoice*)to)->value = CONVERT(uchar, tap);
  } else {
    const ChoiceLanes lanes = {CONVERT(uchar, tap)};
    store_short_choice(to, &lanes, count);
  }
}

#endif
