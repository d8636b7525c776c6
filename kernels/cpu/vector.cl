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
#else
#define FETCH(address) (void)(address)
#endif
#define LINE 16  // floats in a cache line

INLINE int ceil_div(int value, int divisor) { return (value + divisor - 1) / divisor; }
INLINE int within(int position, int size) { return (uint)position < (uint)size; }

// The rare short vector stays out of line, which keeps the loops small and quick to compile.
APART void load_short(Lanes* to, global const float* from, int count) {
  for (int i = 0; i < WIDTH; ++i) to->lane[i] = i < count ? from[i] : 0;
}

APART void store_short(global float* to, const Lanes* from, int count) {
  for (int i = 0; i < count; ++i) to[i] = from->lane[i];
}

// `count` floats are left in the row; lanes past them read as zero and are not written.
INLINE vec load(global const float* from, int count) {
  if (count >= WIDTH) return ((global const Unaligned*)from)->value;
  Lanes lanes;
  load_short(&lanes, from, count);
  return lanes.all;
}

INLINE void store(global float* to, vec value, int count) {
  if (count >= WIDTH) {
    ((global Unaligned*)to)->value = value;
  } else {
    const Lanes lanes = {value};
    store_short(to, &lanes, count);
  }
}

// Walks `count` floats: vector `v` starts at float `c`, with `left` floats from there on.
#define EACH_VECTOR(count) for (int v = 0, c = 0, left = (count); left > 0; ++v, c += WIDTH, left -= WIDTH)

#endif
