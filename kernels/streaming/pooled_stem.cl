// A convolution with a tiny filter, fused with the max pool after it, so that the unpooled tensor never exists.
// Matrix units would idle on such a filter. IN_*, OUT_* and the window are the convolution's; the pool's windows of
// POOL_H x POOL_W tile its output into POOLED_H x POOLED_W.
#include "common/chunks.cl"
#include "common/step_state.cl"

#define STEM_KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define FILTER_SIZE (WINDOW_H * WINDOW_W * IN_C)
#define CHUNKS (OUT_C / 8)

// The input that element `at` of a filter meets, at tap `tap` of the pool's window `row`.
INLINE float input_at(__global const storage* x, uint row, uint tap, uint at) {
  const int out_y = row / POOLED_W % POOLED_H * POOL_H + tap / POOL_W, out_x = row % POOLED_W * POOL_W + tap % POOL_W;
  const int y = out_y * STRIDE_H - PAD_TOP + at / IN_C / WINDOW_W * DILATION_H;
  const int column = out_x * STRIDE_W - PAD_LEFT + at / IN_C % WINDOW_W * DILATION_W;
  const int index = ((row / (POOLED_H * POOLED_W) * IN_H + y) * IN_W + column) * IN_C + at % IN_C;
  return (uint)y < IN_H && (uint)column < IN_W ? to_real(x[index]) : 0;
}

#if FORWARD

// An item makes one chunk of one pooled pixel.
STEM_KERNEL pooled_stem(uint rows, __global const storage* restrict x, __global const storage* restrict weight,
                        __global const float8* restrict bias, __global Chunk* restrict y,
                        __global uchar8* restrict choice, __global uchar* restrict mask) {
  __local float8 filters[FILTER_SIZE * CHUNKS];
  for (uint i = get_local_id(0); i < FILTER_SIZE * OUT_C; i += ITEMS) {
    ((__local float*)filters)[i] = to_real(weight[i % OUT_C * FILTER_SIZE + i / OUT_C]);
  }
  const uint own = get_global_id(0), row = min(own / CHUNKS, rows - 1), chunk = own % CHUNKS;
  float inputs[POOL_H * POOL_W][FILTER_SIZE];
  float8 sums[POOL_H * POOL_W];
  UNROLLED for (uint tap = 0; tap < POOL_H * POOL_W; ++tap) {
    sums[tap] = bias ? bias[chunk] : (float8)(0);
    UNROLLED for (uint at = 0; at < FILTER_SIZE; ++at) inputs[tap][at] = input_at(x, row, tap, at);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own / CHUNKS >= rows) return;
  UNROLLED for (uint at = 0; at < FILTER_SIZE; ++at) {
    const float8 filter = filters[at * CHUNKS + chunk];
    UNROLLED for (uint tap = 0; tap < POOL_H * POOL_W; ++tap) sums[tap] += inputs[tap][at] * filter;
  }
  float8 best = sums[0];
  int8 chosen = 0;
  UNROLLED for (int tap = 1; tap < POOL_H * POOL_W; ++tap) keep_greater(&best, &chosen, sums[tap], tap);
  if (choice) choice[own] = convert_uchar8(chosen);
  if (mask) mask[own] = mask_of_chunk(ACTIVATION, best);
  y[own] = to_chunk(ACTIVATION >= 0 ? activate_chunk(ACTIVATION, best) : best);
}

#else

#define LINES (ITEMS / OUT_C)
#define BATCH 4

// An item keeps one filter and meets only the pixels that the pool chose. A work-group takes `span` pooled pixels and
// writes its own copy of the weight gradient, followed by the bias gradient, for sum_splits.
STEM_KERNEL pooled_stem_gradient(uint span, __global const storage* restrict x, __global const storage* restrict dy,
                                 __global const uchar* restrict choice, __global float* restrict copies,
                                 uint split_stride, __global const StepState* restrict state) {
  const uint filter = (uint)get_local_id(0) % OUT_C, line = (uint)get_local_id(0) / OUT_C, split = get_group_id(0);
  const uint end = min((split + 1) * span, (uint)state->live * POOLED_H * POOLED_W);
  float sums[FILTER_SIZE + 1];
  UNROLLED for (uint at = 0; at <= FILTER_SIZE; ++at) sums[at] = 0;
  for (uint first = split * span + line; first < end; first += BATCH * LINES) {
    UNROLLED for (uint i = 0; i < BATCH; ++i) {
      // Past the end an item reads the last live pixel again, with no weight.
      const uint row = min(first + i * LINES, end - 1), tap = choice[row * OUT_C + filter];
      const float loaded = to_real(dy[row * OUT_C + filter]), gradient = first + i * LINES < end ? loaded : 0;
      UNROLLED for (uint at = 0; at < FILTER_SIZE; ++at) sums[at] += gradient * input_at(x, row, tap, at);
      sums[FILTER_SIZE] += gradient;
    }
  }

  __local float all[(FILTER_SIZE + 1) * ITEMS];
  UNROLLED for (uint at = 0; at <= FILTER_SIZE; ++at) all[at * ITEMS + get_local_id(0)] = sums[at];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint at = line; at < FILTER_SIZE + BIAS; at += LINES) {
    float sum = 0;
    for (uint other = 0; other < LINES; ++other) sum += all[at * ITEMS + other * OUT_C + filter];
    copies[split * split_stride + (at < FILTER_SIZE ? filter * FILTER_SIZE + at : OUT_C * FILTER_SIZE + filter)] = sum;
  }
}

#endif
