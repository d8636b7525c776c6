// Attention that never stores its scores (FlashAttention-2), on the blocks of attention_blocks.cl. The backward pass is
// two kernels, so that each gradient has one owner and needs no atomics. Each is a program of its own.
// Exponentials are to base 2: `sharpness` is the op's scale times log2(e).
#define HAS_NOTES KEY_GRADIENTS
#include "matrix/attention_blocks.cl"

#define QKV __global const ushort *restrict q, __global const ushort *restrict k, __global const ushort *restrict v
#define FOR_BLOCKS(first, count) UNROLLED for (uint first = 0; first < count; first += 16)

// q, k and v are three tensors, or else all name one PACKED tensor. So do their gradients.
#define STRIDE (PACKED ? 3 * CHANNELS : CHANNELS)
INLINE size_t part_start(uint part) { return head_start(STRIDE) + PACKED * part * CHANNELS; }

INLINE float8 exponentials(float8 scores, float sharpness, float8 offsets) {
#define POWER(i) quick_exp2(scores.s##i * sharpness - offsets.s##i)
  return (float8)(EACH_LANE(POWER));
}

// Keys past the tile's `count` get no weight.
INLINE float8 score_block(Shared memory, const uint4* queries, Shared keys, uint first, uint count) {
  const float8 scores = compare(memory, queries, keys, first);
#define MASKED(i) (first + 16 <= count || first + i / 4 * 8 + lane() % 4 * 2 + i % 2 < count ? scores.s##i : -INFINITY)
  return (float8)(EACH_LANE(MASKED));
}

// A softmax so far, for an item's two rows: their greatest exponents, and its own part of the sums of powers.
typedef struct {
  float2 greatest, sums;
} Softmax;

// Finds a tile's weights, not yet divided by their sum. Returns the factors that bring earlier weights to their scale.
INLINE float2 weigh_tile(Shared memory, Softmax* softmax, float8* weights, const uint4* queries, Shared keys, uint count,
                         float sharpness) {
  float2 maxima = -INFINITY;
  FOR_BLOCKS(first, count) {
    weights[first / 16] = score_block(memory, queries, keys, first, count);
    maxima = fmax(maxima, row_maxima(weights[first / 16]));
  }
  const float2 greatest = fmax(softmax->greatest, whole_row_maxima(memory, maxima) * sharpness);
  const float2 fall = softmax->greatest - greatest, factors = (float2)(quick_exp2(fall.x), quick_exp2(fall.y));
  *softmax = (Softmax){greatest, softmax->sums * factors};
  FOR_BLOCKS(first, count) {
    weights[first / 16] = exponentials(weights[first / 16], sharpness, by_row(greatest));
    softmax->sums += row_sums(weights[first / 16]);
  }
  return factors;
}

INLINE Tiles keys_and_values(Shared memory, __global const ushort* k, __global const ushort* v, uint sweeps) {
  Tiles tiles = {memory, k + part_start(1), v + part_start(2), STRIDE, STRIDE, 0, sweeps, 0};
  load_next_stage(&tiles);
  return tiles;
}

INLINE void clear_rows(float8* sums) {
  UNROLLED for (uint d = 0; d < DEPTH_BLOCKS; ++d) sums[d] = 0;
}

#if FORWARD

ATTENTION_KERNEL attend(QKV, __global ushort* restrict y, float sharpness) {
  DECLARE_MEMORY;
  Tiles tiles = keys_and_values(memory, k, v, 1);
  uint4 queries[DEPTH_BLOCKS];
  load_own_rows(queries, q + part_start(0), STRIDE);
  float8 sums[DEPTH_BLOCKS];
  clear_rows(sums);
  Softmax softmax = {(float2)(-INFINITY), (float2)(0)};
  SWEEP(tiles, {
    float8 weights[TILE / 16];
    const float8 factors = by_row(weigh_tile(memory, &softmax, weights, queries, stage, count, sharpness));
    UNROLLED for (uint d = 0; d < DEPTH_BLOCKS; ++d) sums[d] *= factors;
    FOR_BLOCKS(first, count) accumulate(memory, sums, weights[first / 16], stage + TILE_BYTES, first);
  })
  store_own_rows(memory, sums, 1 / whole_row_sums(memory, softmax.sums), y + head_start(CHANNELS), CHANNELS);
}

#elif QUERY_GRADIENTS

// A first sweep finds each query's notes: the logarithm of its softmax's divisor, and the mean gradient of its weights.
ATTENTION_KERNEL query_gradients(QKV, __global const ushort* restrict dy, __global float2* restrict notes,
                                 float sharpness, float scale, __global ushort* dq) {
  DECLARE_MEMORY;
  Tiles tiles = keys_and_values(memory, k, v, 2);
  uint4 queries[DEPTH_BLOCKS], gradients[DEPTH_BLOCKS];
  load_own_rows(queries, q + part_start(0), STRIDE);
  load_own_rows(gradients, dy + head_start(CHANNELS), CHANNELS);
  Softmax softmax = {(float2)(-INFINITY), (float2)(0)};
  float2 means = 0;
  SWEEP(tiles, {
    float8 weights[TILE / 16];
    means *= weigh_tile(memory, &softmax, weights, queries, stage, count, sharpness);
    FOR_BLOCKS(first, count) {
      means += row_sums(weights[first / 16] * compare(memory, gradients, stage + TILE_BYTES, first));
    }
  })
  const float2 divisors = whole_row_sums(memory, softmax.sums), logarithms = softmax.greatest + log2(divisors);
  means = whole_row_sums(memory, means) / divisors;
  if (lane() % 4 < 2 && first_own_token() < TOKENS) {
    const uint token = own_token(lane() % 4);
    const float2 note = lane() % 4 == 0 ? (float2)(logarithms.x, means.x) : (float2)(logarithms.y, means.y);
    notes[(size_t)head_index() * PADDED_TOKENS + token] = token < TOKENS ? note : (float2)(INFINITY, 0);
  }

  float8 sums[DEPTH_BLOCKS];
  clear_rows(sums);
  SWEEP(tiles, FOR_BLOCKS(first, count) {
    const float8 scores = score_block(memory, queries, stage, first, count);
    const float8 dweights = compare(memory, gradients, stage + TILE_BYTES, first);
    const float8 weights = exponentials(scores, sharpness, by_row(logarithms));
    accumulate(memory, sums, weights * (dweights - by_row(means)), stage, first);
  })
  store_own_rows(memory, sums, scale, dq + part_start(0), STRIDE);
}

#else

// Here a block's rows are keys and its columns are queries.
ATTENTION_KERNEL key_gradients(QKV, __global const ushort* restrict dy, __global const float2* restrict notes,
                               float sharpness, float scale, __global ushort* dk, __global ushort* dv) {
  DECLARE_MEMORY;
  notes += (size_t)head_index() * PADDED_TOKENS;
  Tiles tiles = {memory, q + part_start(0), dy + head_start(CHANNELS), STRIDE, CHANNELS, notes, 1, 0};
  load_next_stage(&tiles);
  uint4 keys[DEPTH_BLOCKS], values[DEPTH_BLOCKS];
  load_own_rows(keys, k + part_start(1), STRIDE);
  load_own_rows(values, v + part_start(2), STRIDE);
  float8 dkeys[DEPTH_BLOCKS], dvalues[DEPTH_BLOCKS];
  clear_rows(dkeys);
  clear_rows(dvalues);
  SWEEP(tiles, FOR_BLOCKS(first, count) {
    const float8 scores = compare(memory, keys, stage, first);
    const float8 dweights = compare(memory, values, stage + TILE_BYTES, first);
    __local const float4* pairs = (__local const float4*)(stage + 2 * TILE_BYTES) + first / 2 + lane() % 4;
    const float8 weights = exponentials(scores, sharpness, (float8)(pairs[0].xzxz, pairs[4].xzxz));
    accumulate(memory, dvalues, weights, stage + TILE_BYTES, first);
    accumulate(memory, dkeys, weights * (dweights - (float8)(pairs[0].ywyw, pairs[4].ywyw)), stage, first);
  })
  store_own_rows(memory, dkeys, scale, dk + part_start(1), STRIDE);
  store_own_rows(memory, dvalues, 1, dv + part_start(2), STRIDE);
}

#endif
