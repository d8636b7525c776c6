// The slab of an input with few channels, such as a network's first: the pixels that a patch of outputs reads, padding
// included. A line for each would be mostly empty, so they lie close together, PIXEL_BYTES apart. That is an odd
// number of chunks, so 8 neighbours are in different banks.
// The depth runs through a filter as it is stored, and a slice's two chunks may belong to different taps.
// The includer defines SLAB_OUTPUT_ROWS, the height of a patch.
#include "matrix/patch.cl"

#define FILTER_SIZE (WINDOW_H * WINDOW_W * IN_C)
#define PIXEL_CHUNKS (IN_C / 8)
#define PIXEL_BYTES ((PIXEL_CHUNKS | 1) * 16)
#define SLAB_H ((SLAB_OUTPUT_ROWS - 1) * STRIDE_H + (WINDOW_H - 1) * DILATION_H + 1)
#define SLAB_W (15 * STRIDE_W + (WINDOW_W - 1) * DILATION_W + 1)
#define SLAB_BYTES ((SLAB_H * SLAB_W * PIXEL_BYTES + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES)

// The bytes from the slab's start to the first tap of an output of the patch.
INLINE uint window_place(uint y, uint x) { return (y * STRIDE_H * SLAB_W + x * STRIDE_W) * PIXEL_BYTES; }

// The bytes from there to a chunk of the depth. One past the filter's end meets zeros, so any finite values will do.
INLINE uint depth_place(uint chunk) {
  const uint tap = chunk / PIXEL_CHUNKS, pixel = tap / WINDOW_W * DILATION_H * SLAB_W + tap % WINDOW_W * DILATION_W;
  return chunk < FILTER_SIZE / 8 ? pixel * PIXEL_BYTES + chunk % PIXEL_CHUNKS * 16 : 0;
}

INLINE void load_patch(Shared slab, __global const ushort* image, Patch patch) {
  const uint top = patch.top * STRIDE_H - PAD_TOP, left = patch.left * STRIDE_W - PAD_LEFT;
  const int corner = ((patch.sample * IN_H + top) * IN_W + left) * IN_C;
  UNROLLED for (uint first = 0; first < SLAB_H * SLAB_W * PIXEL_CHUNKS; first += ITEMS) {
    const uint pixel = (first + item()) / PIXEL_CHUNKS, chunk = (first + item()) % PIXEL_CHUNKS;
    const uint y = pixel / SLAB_W, x = pixel % SLAB_W;
    if (first + ITEMS > SLAB_H * SLAB_W * PIXEL_CHUNKS && y >= SLAB_H) continue;
    const Source source = {corner + (y * IN_W + x) * IN_C + chunk * 8, (top + y < IN_H) & (left + x < IN_W)};
    LOAD_CHUNK(slab + pixel * PIXEL_BYTES + chunk * 16, image, IN_C, false, source)
  }
}
