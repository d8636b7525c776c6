// A step whose A operand comes from a slab: consecutive pixels of the image in local memory, a line for each.
//
// Where the result has the source's size, every tap of a window meets the same slab, shifted by some lines. So the
// image is loaded once, not once for each tap, and loads are what limits a gathered tile. The lines go to the product
// through registers, because that lets a pixel in the padding name a line of zeros instead.
//
// A fragment is a warp's 16 rows of a block by a slice of 16 values of depth: 16 lines of two chunks. The includer
// defines ALL_SLAB_BYTES, a Reader, and source_place: the bytes from SLAB_START to chunk named_chunk(i) of line
// named_line(i). The host counts the same bytes in slab_choice.cpp, to see which tiles fit.
// Integer arithmetic is what limits these steps, so places are found in bytes, with few operations for each.

#define SLICES (DEPTH / 16)

// Local memory holds the stages, ALL_SLAB_BYTES of slabs, and a line of zeros.
#define SLAB_START (STAGES * STAGE_BYTES)
#define SLAB_END (SLAB_START + ALL_SLAB_BYTES + LINE_BYTES)

INLINE void clear_zero_line(Shared memory) {
  if (item() < 8) ((__local uint4*)(memory + SLAB_START + ALL_SLAB_BYTES))[item()] = 0;
}

// Zeros in the same banks as a place.
INLINE uint zeros_for(uint place) { return ALL_SLAB_BYTES + place % LINE_BYTES; }

// Fills the item's chunk of a line with a pixel's channels from `first_channel` of a tile's band, or with zeros if the
// pixel is not among the first `pixels`.
INLINE void load_line(Shared place, Image image, int pixel, uint pixels, uint first_result, uint first_channel) {
  const uint channel = first_channel + own_chunk() * 8;
  LOAD_CHUNK(place, source_part(image, channel), GROUPS * SOURCE_GROUP, false,
             ((Source){source_offset(pixel, channel) + band_start(first_result) + lane,
                       (uint)pixel < pixels && (BAND % 64 == 0 || channel + lane < BAND) &&
                           in_source(first_result, channel)}))
}

INLINE uint source_place(const Reader* reader, int block, int slice, int i);

// The products of one batch of slices run while the next one's fragments load.
INLINE void multiply_batch(Sums* sums, Shared memory, const Reader* reader, Shared b, int first_slice, int slices) {
  Fragment fragments[BATCH_SLICES][BLOCKS];
  AWAIT_PRODUCTS(1);
  UNROLLED for (int k = 0; k < slices; ++k) {
    UNROLLED for (int block = 0; block < BLOCKS; ++block) {
      uint places[NAMED_LINES];
      UNROLLED for (int i = 0; i < NAMED_LINES; ++i) places[i] = source_place(reader, block, first_slice + k, i);
      fragments[k][block] = load_fragment(memory + SLAB_START, places);
    }
  }
  START_PRODUCTS();
  UNROLLED for (int k = 0; k < slices; ++k) {
    UNROLLED for (int block = 0; block < BLOCKS; ++block) {
      const int slice = first_slice + k;
      multiply_fragment(sums->values[block] + slice_column(slice) / 2, fragments[k][block], b, slice);
    }
  }
  COMMIT_PRODUCTS();
}

// Multiplies a step's first `slices` slices, two or more: a step of one batch would lag by more than a stage.
INLINE void multiply_stage(Sums* sums, Shared memory, const Reader* reader, uint stage, int slices) {
  const int batch = slices == SLICES ? BATCH_SLICES : 1;
  UNROLLED for (int slice = 0; slice < slices; slice += batch) {
    multiply_batch(sums, memory, reader, memory + stage * STAGE_BYTES, slice, batch);
  }
}

// The same, once the stage has arrived.
// Returns the stage to fill for the step AHEAD steps later. Those loads come after all batches, because a branch
// between two makes NVIDIA's assembler run the products one at a time.
INLINE Shared multiply_step(Sums* sums, Shared memory, const Reader* reader, uint stage, int slices) {
  AWAIT_COPIES(AHEAD - 1);
  publish_loads();
  barrier(CLK_LOCAL_MEM_FENCE);
  multiply_stage(sums, memory, reader, stage, slices);
  return memory + next_stage(stage, AHEAD) * STAGE_BYTES;
}
