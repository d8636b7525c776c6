// The instructions that these kernels share: NVIDIA's under ROUNDS_IN_HARDWARE, and otherwise standard OpenCL C.
// Under EMULATED the product is that too, so that tests can run the tile's indexing on any device.
#include "common/chunks.cl"

typedef __local uchar* Shared;

#if EMULATED
// Unrolled, a tile takes half a minute to compile for a CPU.
#undef UNROLLED
#define UNROLLED _Pragma("unroll 1")
#endif

#define COPIES_ASYNCHRONOUSLY (ROUNDS_IN_HARDWARE && !MMA_SM75)

#if ROUNDS_IN_HARDWARE
// What is computed from the result stays where it is written. Hoisted out of a loop, it would fill the registers.
INLINE uint unhoisted(uint value) {
  __asm__ volatile("" : "+r"(value));
  return value;
}

INLINE uint shared_address(Shared pointer) { return (uint)(ulong)pointer; }
INLINE void sync_warp(void) { __asm__ volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }
#else
INLINE uint unhoisted(uint value) { return value; }
INLINE void sync_warp(void) { barrier(CLK_LOCAL_MEM_FENCE); }
#endif

#if !COPIES_ASYNCHRONOUSLY

// These read `from` even where it is not `valid`. With no branch between them, a step's loads are in flight together.
INLINE void copy_chunk(Shared to, __global const ushort* from, bool valid, bool reused) {
  *(__local uint4*)to = *(__global const uint4*)from & (valid ? ~0u : 0u);
}
INLINE void copy_values(Shared to, __global const ushort* from, bool valid, uint count) {
  if (count == 4) {
    *(__local uint2*)to = *(__global const uint2*)from & (valid ? ~0u : 0u);
  } else {
    *(__local uint*)to = *(__global const uint*)from & (valid ? ~0u : 0u);
  }
}
#define COMMIT_COPIES()
#define AWAIT_COPIES(pending)

#else

// Copies 16 bytes asynchronously, or writes zeros without reading where `valid` is false. `reused` keeps them in L1.
INLINE void copy_chunk(Shared to, __global const ushort* from, bool valid, bool reused) {
  const uint address = shared_address(to), bytes = valid ? 16 : 0;
  if (reused) {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes));
  } else {
    __asm__ volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes));
  }
}

// The same for 4 or 2 values.
INLINE void copy_values(Shared to, __global const ushort* from, bool valid, uint count) {
  const uint address = shared_address(to), bytes = valid ? count * 2 : 0;
  if (count == 4) {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(address), "l"(from), "r"(bytes));
  } else {
    __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(address), "l"(from), "r"(bytes));
  }
}
#define COMMIT_COPIES() __asm__ volatile("cp.async.commit_group;" ::: "memory")
#define AWAIT_COPIES(pending) __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

#endif

#if ROUNDS_IN_HARDWARE

// Four 8x8 matrices, spread over the warp's registers. Each item names one line of one of them.
INLINE uint4 load_matrices(Shared line, bool transposed) {
  uint a, b, c, d;
  if (transposed) {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(shared_address(line)));
  } else {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                     : "r"(shared_address(line)));
  }
  return (uint4)(a, b, c, d);
}

#if MMA_SM75
INLINE void multiply_16x8x8(float* sums, uint2 a, uint b) {
  __asm__ volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                   : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                   : "r"(a.x), "r"(a.y), "r"(b));
}

INLINE void multiply_16x8x16(float* sums, uint4 a, uint2 b) {
  multiply_16x8x8(sums, a.lo, b.x);
  multiply_16x8x8(sums, a.hi, b.y);
}
#else
#if STORAGE_F16
#define OPERAND_TYPES "f16.f16"
#else
#define OPERAND_TYPES "bf16.bf16"
#endif

INLINE void multiply_16x8x16(float* sums, uint4 a, uint2 b) {
  __asm__ volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32." OPERAND_TYPES ".f32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}
#endif

#endif
