// exp() as a dozen instructions in line, where the library's is a call that spills every register.
#ifndef CPU_EXP
#define CPU_EXP
#include "cpu/vector.cl"

// x = n ln 2 + r, so exp(x) is 2^n times a short Taylor series in r. Results below 2e-38 are 0, and those above 2e38
// are infinite.
INLINE vec wide_exp(vec x) {
  const float rounder = 0x1.8p23f;  // adding it leaves the nearest integer in the low bits
  const float ln2_high = 0x1.62e4p-1f, ln2_low = 0x1.7f7d1cp-20f;
  const vec shifted = x * M_LOG2E_F + rounder, n = shifted - rounder;
  const vec r = (x - n * ln2_high) - n * ln2_low;
  vec series = 1.0f / 720 + r * (1.0f / 5040);
  series = 1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * series)))));
  const vec result = series * WIDE(as_float)((WIDE(as_uint)(shifted) + 127) << 23);
  return x < -87.0f ? (vec)0 : x > 88.3f ? (vec)INFINITY : result;
}

#endif
