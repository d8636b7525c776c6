// Counter-based random numbers, the same as core/base/random.hpp's.
#ifndef COMMON_RANDOM
#define COMMON_RANDOM
#include "common/types.cl"

INLINE ulong mix_bits(ulong x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9UL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebUL;
  return x ^ x >> 31;
}

INLINE ulong extend_key(ulong key, ulong part) { return mix_bits(key + (part + 1) * 0x9e3779b97f4a7c15UL); }

// In [0, 1).
INLINE float uniform_from(ulong bits) { return (uint)(bits >> 40) * 0x1p-24f; }

#endif
