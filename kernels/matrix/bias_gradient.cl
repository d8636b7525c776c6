// The bias gradient, which is the sum of dy over the depth. The BIAS_SHARERS work-groups that load the same filters
// take a share of them each. If one took them all, the launch would wait for it.
// This follows output_gradient.cl.
#define FILTER_CHUNKS (FILTERS / 8)
#define LEAST_SHARE ((FILTER_CHUNKS + BIAS_SHARERS - 1) / BIAS_SHARERS)
#define SHARE_CHUNKS (LEAST_SHARE > 16 ? 32 : LEAST_SHARE > 8 ? 16 : LEAST_SHARE > 4 ? 8 : LEAST_SHARE > 2 ? 4 : 2)
#define SHARE_LINES (ITEMS / SHARE_CHUNKS)  // that the items read at once

// The item's part of a step's sum, once the whole stage has arrived.
INLINE float8 bias_terms(Shared stage, uint share) {
  const uint chunk = share * SHARE_CHUNKS + item() % SHARE_CHUNKS;
  float8 sum = 0;
  UNROLLED for (uint first = 0; first < DEPTH; first += SHARE_LINES) {
    const uint line = first + item() / SHARE_CHUNKS;
    if (chunk >= FILTER_CHUNKS || (first + SHARE_LINES > DEPTH && line >= DEPTH)) continue;
    sum += widen_chunk(*(__local uint4*)(stage + chunk / 8 * PANEL_BYTES + chunk_offset(line, chunk % 8)));
  }
  return sum;
}

INLINE void store_bias_sums(float8 sums, Shared stages, __global float* dbias, uint first_filter, uint share) {
  __local float* all = (__local float*)stages;
  barrier(CLK_LOCAL_MEM_FENCE);
  vstore8(sums, item(), all);
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint filter = share * SHARE_CHUNKS * 8 + item();
  if (item() >= SHARE_CHUNKS * 8 || filter >= FILTERS || first_filter + filter >= OUT_C) return;
  float sum = 0;
  for (int line = 0; line < min(SHARE_LINES, DEPTH); ++line) sum += all[line * SHARE_CHUNKS * 8 + item()];
  dbias[first_filter + filter] = sum;
}
