// The inverse DCT of Loeffler, Ligtenberg and Moschytz in 13-bit fixed point, rounded where libjpeg's accurate integer
// method rounds.
#include "common/types.cl"

#define DCT_BITS 13
#define KEPT_BITS 2  // of the first pass's fractions

INLINE int8 inverse_dct(int8 in, int shift) {
  const int rounding = 1 << (shift - 1);
  const int sum = (in.s0 + in.s4) * (1 << DCT_BITS) + rounding;
  const int difference = (in.s0 - in.s4) * (1 << DCT_BITS) + rounding;
  const int outer = 10703 * in.s2 + 4433 * in.s6, inner = 4433 * in.s2 - 10704 * in.s6;
  const int4 even = (int4)(sum + outer, difference + inner, difference - inner, sum - outer);
  // The odd half's rotations, multiplied out. Integers make that exact.
  const int4 odd = in.s1 * (int4)(11363, 9633, 6437, 2260) + in.s3 * (int4)(9633, -2259, -11362, -6436) +
                   in.s5 * (int4)(6437, -11362, 2261, 9633) + in.s7 * (int4)(2260, -6436, 9633, -11363);
  return (int8)(even + odd, (even - odd).wzyx) >> shift;
}

// Beyond these, libjpeg's own versions overflow, each in its own way. No picture gets there.
#define DCT_INPUT_LIMIT 8191
#define DCT_OUTPUT_LIMIT 511

INLINE int8 limited(int8 values, int limit, int8* excess) {
  const int8 kept = clamp(values, (int8)-limit, (int8)limit);
  *excess |= kept ^ values;
  return kept;
}
