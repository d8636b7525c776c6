// What happens to a finished tile of the forward pass or the data gradient, in this order:
//   BIAS, ADDEND or POOLED, then ACTIVATION (with WRITE_MASK) or READ_MASK, the store, then STATISTICS.
// Each warp passes 8 rows at a time through local memory, after which an item holds 8 neighbouring channels: stores
// are 16 bytes wide, and an item meets the same channels in every tile, so it keeps their statistics in registers.

#define STATISTICS_MOMENTS 1  // sums of y and y * y
#define STATISTICS_SUMS 2     // sums of y and y * normalized_input

#define ROW_CHUNKS (COLUMNS / 8)
#define ROWS_AT_ONCE (32 / ROW_CHUNKS)
#define STORES (8 / ROWS_AT_ONCE)
#define STAGED_ROW_BYTES (COLUMNS * 2 + 16)  // the padding spreads rows over the banks

typedef struct {
  __global ushort* restrict result;
  __global const float* restrict bias;
  __global const ushort* restrict addend;
  __global uchar* restrict mask;
  __global uchar8* restrict choice;
  __global const ushort* restrict normalized_input;
  uint first_column, live_pixels;
  float8 first_sums, second_sums;
} Epilogue;

// What an item reads for one of its stores.
typedef struct {
  int offset;  // -1 outside the result
  bool live;
  uint4 addend, normalized_input;
  uint mask;
} Operands;

INLINE Operands read_operands(const Epilogue* epilogue, uint row, uint phase) {
  const int pixel = result_pixel(row, phase);
  const uint column = epilogue->first_column + item() % ROW_CHUNKS * 8;
  Operands operands = {-1, (uint)pixel < epilogue->live_pixels};
  if (pixel >= 0 && (RESULT_C % COLUMNS == 0 || column < RESULT_C)) {
    const uint offset = operands.offset = pixel * RESULT_C + column;
    if (ADDEND) operands.addend = *(__global const uint4*)(epilogue->addend + offset);
    if (READ_MASK) operands.mask = epilogue->mask[offset / 8];
    if (STATISTICS == STATISTICS_SUMS) {
      operands.normalized_input = *(__global const uint4*)(epilogue->normalized_input + offset);
    }
  }
  return operands;
}

// Starts a tile's operands on their way to L2, so that the epilogue does not wait for memory.
INLINE void prefetch_operands(const Epilogue* epilogue, uint tile, uint phase) {
  if (!ADDEND && STATISTICS != STATISTICS_SUMS) return;
  UNROLLED for (uint first = 0; first < ROWS * B_PANELS; first += ITEMS) {
    const uint line = first + item(), column = epilogue->first_column + line % B_PANELS * 64;
    const int pixel = result_pixel(tile * ROWS + line / B_PANELS, phase);
    if (line >= ROWS * B_PANELS || pixel < 0 || column >= RESULT_C) continue;
    const uint offset = pixel * RESULT_C + column;
    if (ADDEND) prefetch_line(epilogue->addend + offset);
    if (READ_MASK) prefetch_line(epilogue->mask + offset / 8);
    if (STATISTICS == STATISTICS_SUMS) prefetch_line(epilogue->normalized_input + offset);
  }
}

INLINE void stage_rows(const Epilogue* epilogue, const float* sums, Shared staged) {
  UNROLLED for (int chunk = 0; chunk < ROW_CHUNKS; ++chunk) {
    float low = sums[chunk * 4], high = sums[chunk * 4 + 1];
    if (BIAS) {
      const uint column = epilogue->first_column + sum_column(chunk);
      low += epilogue->bias[min(column, RESULT_C - 1u)], high += epilogue->bias[min(column + 1, RESULT_C - 1u)];
    }
    *(__local uint*)(staged + item() % 32 / 4 * STAGED_ROW_BYTES + sum_column(chunk) * 2) = pack_pair(low, high);
  }
}

INLINE uint4 staged_chunk(Shared staged, uint row) {
  return *(__local uint4*)(staged + row * STAGED_ROW_BYTES + item() % ROW_CHUNKS * 16);
}

INLINE void store_chunk(__global ushort* to, uint4 packed, uint column) {
  if (RESULT_C % 8 == 0) {
    *(__global uint4*)to = packed;
    return;
  }
  const uint pairs[4] = {packed.x, packed.y, packed.z, packed.w};
  UNROLLED for (int lane = 0; lane < 8; ++lane) {
    if (column + lane < RESULT_C) to[lane] = pairs[lane / 2] >> lane % 2 * 16;
  }
}

INLINE void finish_chunk(Epilogue* epilogue, uint4 packed, const Operands operands) {
  if (operands.offset < 0) return;
  if (ADDEND || ACTIVATION >= 0 || READ_MASK) {
    float8 values = widen_chunk(packed);
    if (ADDEND) values += widen_chunk(operands.addend);
    if (WRITE_MASK) epilogue->mask[(uint)operands.offset / 8] = mask_of_chunk(ACTIVATION, values);
    if (ACTIVATION >= 0) values = activate_chunk(ACTIVATION, values);
    if (READ_MASK) values = apply_mask(values, operands.mask);
    packed = pack_chunk(values);
  }
  store_chunk(epilogue->result + operands.offset, packed, epilogue->first_column + item() % ROW_CHUNKS * 8);
  if (STATISTICS && operands.live) {
    const float8 stored = widen_chunk(packed);
    epilogue->first_sums += stored;
    epilogue->second_sums += stored * (STATISTICS == STATISTICS_SUMS ? widen_chunk(operands.normalized_input) : stored);
  }
}

// Reads go in batches: enough in flight to hide their latency, few enough to stay in registers.
INLINE void finish_rows(Epilogue* epilogue, Shared staged, uint first_row, uint phase) {
  const uint own_row = item() % 32 / ROW_CHUNKS;
  UNROLLED for (int first = 0; first < STORES; first += 4) {
    Operands operands[4];
    UNROLLED for (int i = 0; i < 4 && i < STORES; ++i) {
      operands[i] = read_operands(epilogue, first_row + (first + i) * ROWS_AT_ONCE + own_row, phase);
    }
    UNROLLED for (int i = 0; i < 4 && i < STORES; ++i) {
      finish_chunk(epilogue, staged_chunk(staged, (first + i) * ROWS_AT_ONCE + own_row), operands[i]);
    }
  }
}

INLINE void finish_pooled_rows(Epilogue* epilogue, Shared staged, uint first_row) {
  const uint column = epilogue->first_column + item() % ROW_CHUNKS * 8;
  UNROLLED for (int first = 0; first < 2; first += ROWS_AT_ONCE) {
    const uint row = (first + item() % 32 / ROW_CHUNKS) * 4;
    if (row >= 8 || first_row + row >= GRID_ROWS || column >= RESULT_C) continue;
    float8 best = widen_chunk(staged_chunk(staged, row));
    int8 chosen = 0;
    UNROLLED for (int tap = 1; tap < 4; ++tap) keep_greater(&best, &chosen, widen_chunk(staged_chunk(staged, row + tap)), tap);
    const uint offset = (first_row + row) / 4 * RESULT_C + column;
    if (epilogue->choice) epilogue->choice[offset / 8] = convert_uchar8(chosen);
    finish_chunk(epilogue, pack_chunk(best), (Operands){offset});
  }
}

// `free_stage` is one that no product reads and no copy fills.
INLINE void finish_tile(Epilogue* epilogue, const Sums* sums, Shared free_stage, uint tile, uint phase) {
  const Shared staged = free_stage + item() / 32 * 8 * STAGED_ROW_BYTES;
  UNROLLED for (int part = 0; part < BLOCKS * 2; ++part) {
    const uint first_row = tile * ROWS + warp_row(part / 2) + part % 2 * 8;
    stage_rows(epilogue, sums->values[part / 2] + part % 2 * 2, staged);
    sync_warp();
    if (POOLED) {
      finish_pooled_rows(epilogue, staged, first_row);
    } else {
      finish_rows(epilogue, staged, first_row, phase);
    }
    sync_warp();
  }
}

// Writes the work-group's row of partial[slots][2][RESULT_C].
INLINE void store_statistics(const Epilogue* epilogue, Shared stages, __global float* partial) {
  __local float* all = (__local float*)stages;
  __local float* own = all + item() / ROW_CHUNKS * 2 * COLUMNS + item() % ROW_CHUNKS * 8;
  barrier(CLK_LOCAL_MEM_FENCE);
  vstore8(epilogue->first_sums, 0, own);
  vstore8(epilogue->second_sums, 0, own + COLUMNS);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = item(); i < 2 * COLUMNS; i += ITEMS) {
    float sum = 0;
    for (int row = 0; row < ITEMS / ROW_CHUNKS; ++row) sum += all[row * 2 * COLUMNS + i];
    const uint column = epilogue->first_column + i % COLUMNS;
    if (column < RESULT_C) partial[i / COLUMNS * RESULT_C + column] = sum;
  }
}
