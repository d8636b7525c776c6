// `vec` is the device's native vector of WIDTH floats. Every kernel in this folder has work-groups of one item, keeps
// its working set in private memory, and leaves samples past StepState::live untouched.
#ifndef CPU_VECTOR
#define CPU_VECTOR
#include "common/step_state.cl"
#include "common/types.cl"

// Vectors wider than the machine's, as in tests, are never passed between separately built code.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wpsabi"
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define WIDE(name) JOIN(name, WIDTH)
#define UNROLL _Pragma("unroll")

// Unless it is told, clang splits an AVX-512 vector in two, and a tile then outgrows the registers.
#if defined(__clang__) && defined(__AVX512F__)
#define WHOLE_VECTORS __attribute__((min_vector_width(32 * WIDTH)))
#else
#define WHOLE_VECTORS
#endif

// The hint stops Intel's compiler from vectorising across work-items too.
#define CPU_KERNEL kernel WHOLE_VECTORS __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(vec)))

// PoCL compiles a kernel's body three times, and its work-item passes leave a tile's sums spilled to the stack.
// A function that is kept apart from the kernel escapes both.
#define APART static WHOLE_VECTORS __attribute__((noinline))

typedef WIDE(float) vec;
typedef WIDE(int) ivec;

typedef union {
  vec all;
  float lane[WIDTH];
} Lanes;

// One unaligned move, which some compilers do not make of vload.
typedef struct __attribute__((packed)) {
  vec value;
} Unaligned;

// Starts to bring a cache line in, from any address. The standard prefetch() does nothing in PoCL, and in Intel's
// runtime it makes the tile four times slower.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define FETCH(address) __builtin_prefetch((const void*)(size_t)(address))
#define FETCH_FOR_LATER(address) __builtin_prefetch((const void*)(size_t)(address), 0, 2)  // to the second level
#else
#define FETCH(address) (void)(address)
#define FETCH_FOR_LATER(address) (void)(address)
#endif

// The compiler's own conversion becomes one instruction, where the library's may split a wide vector.
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
#define CONVERT(type, value) __builtin_convertvector(value, WIDE(type))
#define LIKELY(condition) __builtin_expect(condition, 1)
#else
#define CONVERT(type, value) WIDE(convert_##type)(value)
#define LIKELY(condition) (condition)
#endif

#define LINE 16  // floats in a cache line

INLINE int ceil_div(int value, int divisor) { return (value + divisor - 1) / divisor; }
INLINE int within(int position, int size) { return (uint)position < (uint)size; }

#if defined(__clang__) && defined(__AVX512F__) && WIDTH == 16
INLINE ushort first_lanes(int count) { return (1 << max(count, 0)) - 1; }

INLINE vec load_short(global const float* from, int count) {
  return __builtin_ia32_loadups512_mask((const float*)(size_t)from, (vec)0, first_lanes(count));
}

INLINE void store_short(global float* to, vec value, int count) {
  __builtin_ia32_storeups512_mask((float*)(size_t)to, value, first_lanes(count));
}
#else
// The rare short vector stays out of line, which keeps the loops small and quick to compile.
APART void load_lanes(Lanes* to, global const float* from, int count) {
  for (int i = 0; i < WIDTH; ++i) to->lane[i] = i < count ? from[i] : 0;
}

APART void store_lanes(global float* to, const Lanes* from, int count) {
  for (int i = 0; i < count; ++i) to[i] = from->lane[i];
}

INLINE vec load_short(global const float* from, int count) {
  Lanes lanes;
  load_lanes(&lanes, from, count);
  return lanes.all;
}

INLINE void store_short(global float* to, vec value, int count) {
  const Lanes lanes = {value};
  store_lanes(to, &lanes, count);
}
#endif

// `count` floats are left in the row; lanes past them read as zero and are not written.
INLINE vec load(global const float* from, int count) {
  return LIKELY(count >= WIDTH) ? ((global const Unaligned*)from)->value : load_short(from, count);
}

INLINE void store(global float* to, vec value, int count) {
  if (LIKELY(count >= WIDTH))
    ((global Unaligned*)to)->value = value;
  else
    store_short(to, value, count);
}

// The same for activations and filters, which may lie in memory as bf16.
#if STORAGE_BF16
typedef struct __attribute__((packed)) {
  WIDE(ushort) value;
} UnalignedBf16;

APART void load_bf16_lanes(Lanes* to, global const storage* from, int count) {
  for (int i = 0; i < WIDTH; ++i) to->lane[i] = i < count ? to_real(from[i]) : 0;
}

APART void store_bf16_lanes(global storage* to, const Lanes* from, int count) {
  for (int i = 0; i < count; ++i) to[i] = to_storage(from->lane[i]);
}

INLINE vec load_storage(global const storage* from, int count) {
  if (LIKELY(count >= WIDTH)) return WIDE(as_float)(CONVERT(uint, ((global const UnalignedBf16*)from)->value) << 16);
  Lanes lanes;
  load_bf16_lanes(&lanes, from, count);
  return lanes.all;
}

INLINE void store_storage(global storage* to, vec value, int count) {
  if (LIKELY(count >= WIDTH)) {
    const WIDE(uint) bits = WIDE(as_uint)(value), rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    ((global UnalignedBf16*)to)->value = CONVERT(ushort, value != value ? (WIDE(uint))0x7fc0 : rounded);
  } else {
    const Lanes lanes = {value};
    store_bf16_lanes(to, &lanes, count);
  }
}
#else
#define load_storage load
#define store_storage store
#endif

INLINE float sum_of_lanes(vec value) {
#if WIDTH == 16
  const float4 four = (value.lo + value.hi).lo + (value.lo + value.hi).hi;
#elif WIDTH == 8
  const float4 four = value.lo + value.hi;
#else
  const float4 four = value;
#endif
  return (four.x + four.z) + (four.y + four.w);
}

// `value` in the first `count` lanes, and `rest` in the others.
INLINE vec first_of(vec value, int count, float rest) {
  Lanes places;
  UNROLL for (int i = 0; i < WIDTH; ++i) places.lane[i] = i;
  return places.all < (float)count ? value : (vec)rest;
}

// Walks `count` floats: vector `v` starts at float `c`, with `left` floats from there on.
#define EACH_VECTOR(count) for (int v = 0, c = 0, left = (count); left > 0; ++v, c += WIDTH, left -= WIDTH)

#endif
