// What happens to a finished tile of the forward pass or the data gradient, in this order:
//   ADDEND or POOLED, then ACTIVATION (with WRITE_MASK or WRITE_SAVED) or its gradient (by READ_MASK, or else
//   SAVED_GRADIENT names the function), the store, then STATISTICS.
// The sums start from BIAS.
// ADDEND_STRIDE_H and _W above 1 spread the addend over the result, with zeros between its pixels.
// Each warp passes 8 rows at a time through local memory, after which an item holds 8 neighbouring channels: stores
// are 16 bytes wide, and an item meets the same channels in every tile, so it keeps their statistics in registers.

#define STATISTICS_MOMENTS 1  // sums of y and y * y
#define STATISTICS_SUMS 2     // sums of y and y * normalized_input

#define ROW_CHUNKS (COLUMNS / 8)
#define ROW_LANES (ROW_CHUNKS > 16 ? 32 : ROW_CHUNKS > 8 ? 16 : ROW_CHUNKS)  // items to a row; any past its chunks idle
#define ROWS_AT_ONCE (32 / ROW_LANES)
#define PARTS (BLOCKS * 2)  // of 8 of a warp's rows each
#define STORES (8 / ROWS_AT_ONCE)
#define STAGED_ROW_BYTES (COLUMNS * 2 + 16)  // the padding spreads rows over the banks
#define STORED_PIXELS (POOLED ? RESULT_H / 2 * (RESULT_W / 2) : RESULT_H * RESULT_W)  // of a sample
#define STAGING_BYTES (ITEMS / 32 * 8 * STAGED_ROW_BYTES)

typedef struct {
  __global ushort* restrict result;
  __global const float* restrict bias;
  __global const ushort* restrict addend;
  __global uchar* restrict mask;
  __global uchar8* restrict choice;
  __global const ushort* restrict normalized_input;
  __global ushort* restrict saved;
  uint first_column, live_pixels;
  float8 first_sums, second_sums;
} Epilogue;

#define PRODUCT_PARAMETERS                                                                                          \
  __global const ushort *restrict source, __global const ushort *restrict weight, __global ushort *restrict result, \
      __global ushort *restrict second_part, __global const float *restrict bias,                                   \
      __global const ushort *restrict addend, __global uchar *restrict mask, __global uchar8 *restrict choice,      \
      __global const ushort *restrict normalized_input, __global ushort *restrict saved,                            \
      __global const StepState *restrict state, STATISTICS_PARAMETERS
#define EPILOGUE_OF_PARAMETERS(first_column)                                          \
  {BACKWARD && in_second_part(first_column + row_chunk() * 8) ? second_part : result, \
   bias, addend, mask, choice, normalized_input, saved, first_column,                 \
   STATISTICS ? state->live * STORED_PIXELS : 0, (float8)(0), (float8)(0)}

INLINE uint row_chunk(void) { return item() % ROW_LANES; }
INLINE uint own_column(const Epilogue* epilogue) { return epilogue->first_column + row_chunk() * 8; }
INLINE bool has_columns(const Epilogue* epilogue) {
  return row_chunk() < ROW_CHUNKS && (RESULT_C % COLUMNS == 0 || own_column(epilogue) < RESULT_C);
}

#define SPREAD_ADDEND (ADDEND_STRIDE_H * ADDEND_STRIDE_W > 1)

// The addend's pixel that is added to one of the result's, or -1.
INLINE int addend_pixel(uint pixel) {
  if (!SPREAD_ADDEND) return pixel;
  const uint height = (RESULT_H - 1) / ADDEND_STRIDE_H + 1, width = (RESULT_W - 1) / ADDEND_STRIDE_W + 1;
  const uint sample = pixel / (RESULT_H * RESULT_W), y = pixel / RESULT_W % RESULT_H, x = pixel % RESULT_W;
  const bool has_one = (y % ADDEND_STRIDE_H == 0) & (x % ADDEND_STRIDE_W == 0);
  return has_one ? (sample * height + y / ADDEND_STRIDE_H) * width + x / ADDEND_STRIDE_W : -1;
}

// What an item reads for one of its stores.
typedef struct {
  uint offset;
  bool inside, live;
  uint4 addend, normalized_input, saved;
  uint mask;
} Operands;

INLINE Operands read_operands(const Epilogue* epilogue, uint tile, uint row, uint phase) {
  const int pixel = result_pixel(tile, row, phase);
  const uint offset = BACKWARD ? part_offset(pixel, own_column(epilogue)) : pixel * RESULT_C + own_column(epilogue);
  Operands operands = {offset, is_result(pixel) && has_columns(epilogue), (uint)pixel < epilogue->live_pixels};
  if (operands.inside) {
    if (ADDEND && (!SPREAD_ADDEND || addend_pixel(pixel) >= 0)) {
      const uint at = addend_pixel(pixel) * RESULT_C + own_column(epilogue);
      operands.addend = *(__global const uint4*)(epilogue->addend + at);
    }
    if (SAVED_GRADIENT >= 0) operands.saved = *(__global const uint4*)(epilogue->saved + offset);
    if (READ_MASK) operands.mask = epilogue->mask[offset / 8];
    if (STATISTICS == STATISTICS_SUMS) {
      operands.normalized_input = *(__global const uint4*)(epilogue->normalized_input + offset);
    }
  }
  return operands;
}

// Starts a tile's operands on their way to L2, so that the epilogue does not wait for memory.
INLINE void prefetch_operands(const Epilogue* epilogue, uint tile, uint phase) {
  if (!ADDEND && SAVED_GRADIENT < 0 && STATISTICS != STATISTICS_SUMS) return;
  UNROLLED for (uint first = 0; first < ROWS * B_PANELS; first += ITEMS) {
    const uint line = first + item(), column = epilogue->first_column + line % B_PANELS * 64;
    const int pixel = result_pixel(tile, line / B_PANELS, phase);
    if (line >= ROWS * B_PANELS || !is_result(pixel) || column >= RESULT_C) continue;
    const uint offset = pixel * RESULT_C + column;
    if (ADDEND && (!SPREAD_ADDEND || addend_pixel(pixel) >= 0)) {
      prefetch_line(epilogue->addend + (addend_pixel(pixel) * RESULT_C + column));
    }
    if (SAVED_GRADIENT >= 0) prefetch_line(epilogue->saved + offset);
    if (READ_MASK) prefetch_line(epilogue->mask + offset / 8);
    if (STATISTICS == STATISTICS_SUMS) prefetch_line(epilogue->normalized_input + offset);
  }
}

// From a column of the tile. Those past the result's last repeat it.
INLINE float2 bias_pair(const Epilogue* epilogue, uint first_column, uint column) {
  __global const float* bias = epilogue->bias + first_column;
  const uint last = RESULT_C - 1 - first_column;
  if (RESULT_C % 2 != 0) return (float2)(bias[min(column, last)], bias[min(column + 1, last)]);
  return *(__global const float2*)(bias + (RESULT_C % COLUMNS == 0 ? column : min(column, last - 1)));
}

// The bias loads straight into the sums. After the products there would be no registers to keep its loads in flight.
INLINE void start_tile(const Epilogue* epilogue, Sums* sums, uint tile) {
  // The added zero keeps the compiler and the assembler from loading once for all tiles, which would spill.
  const uint first_column = epilogue->first_column + (BIAS ? unhoisted(tile) >> 31 : 0);
  UNROLLED for (int block = 0; block < BLOCKS; ++block) {
    UNROLLED for (int i = 0; i < COLUMNS / 2; i += 2) {
      const float2 bias = BIAS ? bias_pair(epilogue, first_column, pair_column(i)) : (float2)(0);
      sums->values[block][i] = bias.x, sums->values[block][i + 1] = bias.y;
    }
  }
}

#if WAVE
// The upper or `lower` 8 rows of each warp, from a block's sums. An item's rows are all upper or all lower ones, and in
// a wave of 64 some are the other warp's.
INLINE void stage_rows(const float* sums, int lower, Shared staged) {
  if (item() % 16 / 8 != lower) return;
  UNROLLED for (int i = 0; i < COLUMNS / 2; i += 2) {
    const int row = ((int)(pair_row(0, i) / 16) - (int)(warp_row(0) / 16)) * 8 + item() % 8;
    *(__local uint*)(staged + row * STAGED_ROW_BYTES + pair_column(i) * 2) = pack_pair(sums[i], sums[i + 1]);
  }
}
#else
INLINE void stage_rows(const float* sums, Shared staged) {
  UNROLLED for (int chunk = 0; chunk < ROW_CHUNKS; ++chunk) {
    *(__local uint*)(staged + item() % 32 / 4 * STAGED_ROW_BYTES + sum_column(chunk) * 2) =
        pack_pair(sums[chunk * 4], sums[chunk * 4 + 1]);
  }
}
#endif

INLINE uint4 staged_chunk(Shared staged, uint row) {
  return *(__local uint4*)(staged + row * STAGED_ROW_BYTES + min(row_chunk(), ROW_CHUNKS - 1u) * 16);
}

INLINE void store_chunk(__global ushort* to, uint4 packed, uint column) {
  if (RESULT_C % 8 == 0) {
    *(__global uint4*)to = packed;
    return;
  }
  const uint pairs[4] = {packed.x, packed.y, packed.z, packed.w};
  UNROLLED for (int lane = 0; lane < 8; lane += RESULT_C % 4 == 0 ? 4 : RESULT_C % 2 == 0 ? 2 : 1) {
    if (column + lane >= RESULT_C) continue;
    if (RESULT_C % 4 == 0) {
      *(__global uint2*)(to + lane) = lane == 0 ? packed.lo : packed.hi;
    } else if (RESULT_C % 2 == 0) {
      *(__global uint*)(to + lane) = pairs[lane / 2];
    } else {
      to[lane] = pairs[lane / 2] >> lane % 2 * 16;
    }
  }
}

INLINE void finish_chunk(Epilogue* epilogue, uint4 packed, const Operands operands) {
  if (!operands.inside) return;
  float8 values = widen_chunk(packed);
  if (ADDEND || ACTIVATION >= 0 || READ_MASK || SAVED_GRADIENT >= 0) {
    if (ADDEND) values += widen_chunk(operands.addend);
    if (WRITE_SAVED) *(__global uint4*)(epilogue->saved + operands.offset) = ADDEND ? pack_chunk(values) : packed;
    if (WRITE_MASK) epilogue->mask[operands.offset / 8] = mask_of_chunk(ACTIVATION, values);
    if (ACTIVATION >= 0) values = activate_chunk(ACTIVATION, values);
    if (READ_MASK) values = apply_mask(values, operands.mask);
    if (SAVED_GRADIENT >= 0) values = activate_chunk_gradient(SAVED_GRADIENT, values, widen_chunk(operands.saved));
    packed = pack_chunk(values);
  }
  store_chunk(epilogue->result + operands.offset, packed, own_column(epilogue));
  if (STATISTICS && operands.live) {
    // Moments describe the rounded values, which the batch norm will read.
    if (STATISTICS == STATISTICS_MOMENTS) values = widen_chunk(packed);
    epilogue->first_sums += values;
    epilogue->second_sums += values * (STATISTICS == STATISTICS_SUMS ? widen_chunk(operands.normalized_input) : values);
  }
}

INLINE void finish_pooled_rows(Epilogue* epilogue, Shared staged, uint tile, uint first_row) {
  UNROLLED for (int first = 0; first < 2; first += ROWS_AT_ONCE) {
    const uint row = (first + item() % 32 / ROW_LANES) * 4;
    const int pixel = result_pixel(tile, first_row + row, 0);
    if (row >= 8 || !is_result(pixel) || !has_columns(epilogue)) continue;
    float8 best = widen_chunk(staged_chunk(staged, row));
    int8 chosen = 0;
    UNROLLED for (int tap = 1; tap < 4; ++tap) {
      keep_greater(&best, &chosen, widen_chunk(staged_chunk(staged, row + tap)), tap);
    }
    const uint offset = pixel * RESULT_C + own_column(epilogue);
    if (epilogue->choice) epilogue->choice[offset / 8] = convert_uchar8(chosen);
    finish_chunk(epilogue, pack_chunk(best), (Operands){offset, true, (uint)pixel < epilogue->live_pixels});
  }
}

INLINE uint part_row(int part) { return warp_row(part / 2) + part % 2 * 8; }
INLINE uint staged_row(int store) { return store % STORES * ROWS_AT_ONCE + item() % 32 / ROW_LANES; }

// For those of the stores from `first` that come before `end`.
INLINE void read_stores(Operands* operands, const Epilogue* epilogue, uint tile, uint phase, int first, int count,
                        int end) {
  UNROLLED for (int store = first; !POOLED && store < first + count && store < end; ++store) {
    operands[store] = read_operands(epilogue, tile, part_row(store / STORES) + staged_row(store), phase);
  }
}

// `staging` is STAGING_BYTES that no product reads and no copy fills.
// Reads run READS_AHEAD stores ahead: enough in flight to hide their latency, few enough to stay in registers. Without
// EARLY_READS, a part's reads wait for the registers that staging it frees.
INLINE void finish_tile(Epilogue* epilogue, const Sums* sums, Shared staging, uint tile, uint phase) {
  const Shared staged = staging + item() / 32 * 8 * STAGED_ROW_BYTES;
#if WAVE
  // Intel's compiler would keep an array of operands in memory, so nothing is read ahead.
  UNROLLED for (int part = 0; part < PARTS; ++part) {
    stage_rows(sums->values[part / 2], part % 2, staged);
    sync_warp();
    if (POOLED) finish_pooled_rows(epilogue, staged, tile, part_row(part));
    UNROLLED for (int store = 0; !POOLED && store < STORES; ++store) {
      finish_chunk(epilogue, staged_chunk(staged, staged_row(store)),
                   read_operands(epilogue, tile, part_row(part) + staged_row(store), phase));
    }
    sync_warp();
  }
#else
  Operands operands[PARTS * STORES];
  if (EARLY_READS) read_stores(operands, epilogue, tile, phase, 0, READS_AHEAD, PARTS * STORES);
  UNROLLED for (int part = 0; part < PARTS; ++part) {
    const int readable = (EARLY_READS ? PARTS : part + 1) * STORES;
    stage_rows(sums->values[part / 2] + part % 2 * 2, staged);
    sync_warp();
    if (POOLED) finish_pooled_rows(epilogue, staged, tile, part_row(part));
    if (!EARLY_READS) read_stores(operands, epilogue, tile, phase, part * STORES, READS_AHEAD, readable);
    UNROLLED for (int store = part * STORES; !POOLED && store < (part + 1) * STORES; ++store) {
      finish_chunk(epilogue, staged_chunk(staged, staged_row(store)), operands[store]);
      read_stores(operands, epilogue, tile, phase, store + READS_AHEAD, 1, readable);
    }
    sync_warp();
  }
#endif
}
