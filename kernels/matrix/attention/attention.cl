// Attention that never stores its scores (FlashAttention-2), on the tiles of tiles.cl. The backward pass is
// two kernels, so that each gradient has one owner and needs no atomics. Each is a program of its own.
// Exponentials are to base 2: `sharpness` is the op's scale times log2(e).
#define HAS_NOTES KEY_GRADIENTS
#include "matrix/attention/tiles.cl"

#define QKV __global const ushort *restrict q, __global const ushort *restrict k, __global const ushort *restrict v

// The backward pass takes a tile SPAN tokens at a time, as registers allow.
#define FOR_SPANS(first, count) UNROLLED for (uint first = 0; first < count; first += SPAN)
INLINE uint span_tokens(uint first, uint count) { return count - first < SPAN ? count - first : SPAN; }

// q, k and v are three tensors, or else all name one PACKED tensor. So do their gradients.
#define STRIDE (PACKED ? 3 * CHANNELS : CHANNELS)
INLINE size_t part_start(uint part) { return head_start(STRIDE) + PACKED * part * CHANNELS; }

INLINE float8 exponentials(float8 scores, float sharpness, float8 offsets) {
#define POWER(i) quick_exp2(scores.s##i * sharpness - offsets.s##i)
  return (float8)(EACH_LANE(POWER));
}

// Keys past the tile's `count` get no weight.
INLINE float8 masked(float8 scores, uint first, uint count) {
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
  compare(memory, weights, queries, keys, 0, count);
  await_blocks(weights, count);
  FOR_BLOCKS(b, count) {
    weights[b] = masked(weights[b], b * 16, count);
    maxima = fmax(maxima, row_maxima(weights[b]));
  }
  const float2 greatest = fmax(softmax->greatest, whole_row_maxima(memory, maxima) * sharpness);
  const float2 fall = softmax->greatest - greatest, factors = (float2)(quick_exp2(fall.x), quick_exp2(fall.y));
  *softmax = (Softmax){greatest, softmax->sums * factors};
  FOR_BLOCKS(b, count) {
    weights[b] = exponentials(weights[b], sharpness, by_row(greatest));
    softmax->sums += row_sums(weights[b]);
  }
  return factors;
}

INLINE Tiles keys_and_values(Shared memory, __global const ushort* k, __global const ushort* v, uint sweeps) {
  Tiles tiles = {memory, k + part_start(1), v + part_start(2), STRIDE, STRIDE, 0, sweeps, 0};
  load_next_stage(&tiles);
  return tiles;
}

// The own rows of two tensors, each with its tile of a stage.
INLINE void compare_both(Shared memory, float8* scores, float8* dweights, const uint4* own, const uint4* second_own,
                         Shared stage, uint first, uint tokens) {
  compare(memory, scores, own, stage, first, tokens);
  compare(memory, dweights, second_own, stage + TILE_BYTES, first, tokens);
  await_blocks(scores, tokens);
  await_blocks(dweights, tokens);
}

INLINE void clear_rows(float8* sums) {
  UNROLLED for (uint d = 0; d < DEPTH_BLOCKS; ++d) sums[d] = 0;
}

#if FORWARD

ATTENTION_KERNEL attend(QKV, __global ushort* restrict y, __global float* restrict log_sums, float sharpness) {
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
    accumulate(memory, sums, weights, stage + TILE_BYTES, 0, count);
    await_blocks(sums, DEPTH);
  })
  const float2 divisors = whole_row_sums(memory, softmax.sums);
  if (LOG_SUMS && lane() % 4 < 2 && own_token(lane() % 4) < TOKENS) {
    const float2 logarithms = (softmax.greatest + log2(divisors)) * M_LN2_F;
    log_sums[(size_t)head_index() * TOKENS + own_token(lane() % 4)] = lane() % 4 == 0 ? logarithms.x : logarithms.y;
  }
  store_own_rows(memory, sums, 1 / divisors, y + head_start(CHANNELS), CHANNELS);
}

#elif QUERY_GRADIENTS

// Each query has two notes: the logarithm of its softmax's divisor, and the mean gradient of its weights. They follow
// from the forward pass's results under LOG_SUMS, and otherwise take a first sweep.
ATTENTION_KERNEL query_gradients(QKV, __global const ushort* restrict dy, __global float2* restrict notes,
                                 float sharpness, float scale, __global const ushort* restrict y,
                                 __global const float* restrict log_sums, __global ushort* dq) {
  DECLARE_MEMORY;
  Tiles tiles = keys_and_values(memory, k, v, LOG_SUMS ? 1 : 2);
  uint4 queries[DEPTH_BLOCKS], gradients[DEPTH_BLOCKS];
  load_own_rows(queries, q + part_start(0), STRIDE);
  load_own_rows(gradients, dy + head_start(CHANNELS), CHANNELS);
  float2 means = 0;
#if LOG_SUMS
  uint4 outputs[DEPTH_BLOCKS];
  load_own_rows(outputs, y + head_start(CHANNELS), CHANNELS);
  UNROLLED for (uint d = 0; d < DEPTH_BLOCKS; ++d) means += row_sums(widen_chunk(outputs[d]) * widen_chunk(gradients[d]));
  means = whole_row_sums(memory, means);
  log_sums += (size_t)head_index() * TOKENS;
  const float2 logarithms =
      (float2)(log_sums[min(own_token(0), TOKENS - 1u)], log_sums[min(own_token(1), TOKENS - 1u)]) * M_LOG2E_F;
#else
  Softmax softmax = {(float2)(-INFINITY), (float2)(0)};
  SWEEP(tiles, {
    float8 weights[TILE / 16];
    means *= weigh_tile(memory, &softmax, weights, queries, stage, count, sharpness);
    FOR_SPANS(first, count) {
      const uint tokens = span_tokens(first, count);
      float8 dweights[SPAN / 16];
      compare(memory, dweights, gradients, stage + TILE_BYTES, first, tokens);
      await_blocks(dweights, tokens);
      FOR_BLOCKS(b, tokens) means += row_sums(weights[first / 16 + b] * dweights[b]);
    }
  })
  const float2 divisors = whole_row_sums(memory, softmax.sums), logarithms = softmax.greatest + log2(divisors);
  means = whole_row_sums(memory, means) / divisors;
#endif
  if (lane() % 4 < 2 && first_own_token() < TOKENS) {
    const uint token = own_token(lane() % 4);
    const float2 note = lane() % 4 == 0 ? (float2)(logarithms.x, means.x) : (float2)(logarithms.y, means.y);
    notes[(size_t)head_index() * PADDED_TOKENS + token] = token < TOKENS ? note : (float2)(INFINITY, 0);
  }

  float8 sums[DEPTH_BLOCKS];
  clear_rows(sums);
  SWEEP(tiles, FOR_SPANS(first, count) {
    const uint tokens = span_tokens(first, count);
    float8 scores[SPAN / 16];
    float8 dscores[SPAN / 16];
    compare_both(memory, scores, dscores, queries, gradients, stage, first, tokens);
    FOR_BLOCKS(b, tokens) {
      const float8 weights = exponentials(masked(scores[b], first + b * 16, count), sharpness, by_row(logarithms));
      dscores[b] = weights * (dscores[b] - by_row(means));
    }
    accumulate(memory, sums, dscores, stage, first, tokens);
    await_blocks(sums, DEPTH);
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
  SWEEP(tiles, FOR_SPANS(first, count) {
    const uint tokens = span_tokens(first, count);
    float8 weights[SPAN / 16];
    float8 dscores[SPAN / 16];
    compare_both(memory, weights, dscores, keys, values, stage, first, tokens);
    FOR_BLOCKS(b, tokens) {
      __local const float4* pairs = (__local const float4*)(stage + 2 * TILE_BYTES) + first / 2 + b * 8 + lane() % 4;
      weights[b] = exponentials(weights[b], sharpness, (float8)(pairs[0].xzxz, pairs[4].xzxz));
      dscores[b] = weights[b] * (dscores[b] - (float8)(pairs[0].ywyw, pairs[4].ywyw));
    }
    accumulate(memory, dvalues, weights, stage + TILE_BYTES, first, tokens);
    accumulate(memory, dkeys, dscores, stage, first, tokens);
    await_blocks(dvalues, DEPTH);
    await_blocks(dkeys, DEPTH);
  })
  store_own_rows(memory, dkeys, scale, dk + part_start(1), STRIDE);
  store_own_rows(memory, dvalues, 1, dv + part_start(2), STRIDE);
}

#endif
