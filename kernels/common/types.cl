// `storage` is how activations and convolution weights lie in memory; `real` is what arithmetic uses.
#ifndef COMMON_TYPES
#define COMMON_TYPES

#define INLINE static inline __attribute__((always_inline))

INLINE float from_bf16(ushort value) { return as_float((uint)value << 16); }

// Rounds to nearest, ties to even. A NaN stays a NaN.
INLINE ushort to_bf16(float value) {
  const uint bits = as_uint(value);
  return isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

#if STORAGE_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#else
typedef float real;
#endif

#if STORAGE_BF16
typedef ushort storage;
INLINE real to_real(storage value) { return from_bf16(value); }
INLINE storage to_storage(real value) { return to_bf16(value); }
#else
typedef real storage;
INLINE real to_real(storage value) { return value; }
INLINE storage to_storage(real value) { return value; }
#endif

#endif
