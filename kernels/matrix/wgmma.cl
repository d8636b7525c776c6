// Hopper's asynchronous warpgroup product, which reads B from local memory, and A from there or from registers.
// The //HOPPER marks carry it through a compiler that targets sm_90; see ProgramSource::retarget_to_sm90a.
// Operands lie as in lines.cl.

// Bits 0-13: the address / 16. 16-29: between panels. 32-45: between groups of 8 lines. 62: the 128-byte swizzle.
INLINE ulong describe_operand(Shared start, bool transposed) {
  const uint low = (shared_address(start) & 0x3ffff) >> 4 | (transposed ? PANEL_BYTES >> 4 : 1) << 16;
  return upsample((uint)(8 * LINE_BYTES >> 4 | 1 << 30), low);
}

// How far a descriptor moves for 16 values of depth.
#define DEPTH_STRIDE(transposed) ((transposed ? 16 * LINE_BYTES : 32) >> 4)

INLINE void publish_loads(void) { __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

#define START_PRODUCTS() __asm__ volatile("//HOPPER wgmma.fence.sync.aligned;" ::: "memory")
#define COMMIT_PRODUCTS() __asm__ volatile("//HOPPER wgmma.commit_group.sync.aligned;" ::: "memory")
#define AWAIT_PRODUCTS(pending) __asm__ volatile("//HOPPER wgmma.wait_group.sync.aligned %0;" ::"n"(pending) : "memory")
