// `storage` is how activations and convolution weights lie in memory; `real` is what arithmetic uses.
#ifndef COMMON_TYPES
#define COMMON_TYPES

#ifndef STORAGE_F16
#define STORAGE_F16 0
#endif
#define STORAGE_16_BITS (STORAGE_BF16 || STORAGE_F16)

#define INLINE static inline __attribute__((always_inline))

INLINE float from_bf16(ushort value) { return as_float((uint)value << 16); }

// Rounds to nearest, ties to even. A NaN stays a NaN.
INLINE ushort to_bf16(float value) {
  const uint bits = as_uint(value);
  return isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Neither form needs cl_khr_fp16, which NVIDIA's driver and PoCL lack.
#if ROUNDS_IN_HARDWARE
INLINE float from_f16(ushort value) {
  float wide;
  __asm__("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value));
  return wide;
}
INLINE ushort to_f16(float value) {
  ushort rounded;
  __asm__("cvt.rn.f16.f32 %0, %1;" : "=h"(rounded) : "f"(value));
  return rounded;
}
#else
INLINE float from_f16(ushort value) { return vload_half(0, (const half*)&value); }
INLINE ushort to_f16(float value) {
  ushort rounded;
  vstore_half_rte(value, 0, (half*)&rounded);
  return rounded;
}
#endif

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
#elif STORAGE_F16
typedef ushort storage;
INLINE real to_real(storage value) { return from_f16(value); }
INLINE storage to_storage(real value) { return to_f16(value); }
#else
typedef real storage;
INLINE real to_real(storage value) { return value; }
INLINE storage to_storage(real value) { return value; }
#endif

#endif
