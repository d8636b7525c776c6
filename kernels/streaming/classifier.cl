// Cross-entropy and the whole backward pass of the dense layer before it, for a few classes, where separate launches
// would cost more than their work. A work-group takes one chunk of the features and finds the loss gradient anew.
//
// Everything that is summed over samples is one small product: each of a sample's TERMS (its gradient for each class,
// its loss, whether it is correct) times each of its FACTORS (the chunk's features, and 1).
#include "common/chunks.cl"
#include "common/step_state.cl"

#define TERMS (CLASSES + 2)
#define FACTORS 9
#define OWN_SUMS ((TERMS * FACTORS + ITEMS - 1) / ITEMS)

INLINE void find_terms(float* terms, __global const storage* row, Label label, float smoothing, float gain) {
  float scores[CLASSES], maximum = -INFINITY, correct = 0, sum = 0, loss = 0;
  UNROLLED for (int c = 0; c < CLASSES; ++c) {
    scores[c] = to_real(row[c]);
    if (scores[c] > maximum) maximum = scores[c], correct = share_of(label, c);
  }
  UNROLLED for (int c = 0; c < CLASSES; ++c) sum += terms[c] = exp(scores[c] - maximum);
  const float log_sum = log(sum), share = 1 / sum;
  UNROLLED for (int c = 0; c < CLASSES; ++c) {
    const float target = (1 - smoothing) * share_of(label, c) + smoothing / CLASSES;
    if (target != 0) loss += target * (log_sum - (scores[c] - maximum));
    terms[c] = (terms[c] * share - target) * gain;
  }
  terms[CLASSES] = loss, terms[CLASSES + 1] = correct;
}

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void classifier_gradient(
    uint samples, __global const storage* restrict scores, __global const Label* restrict labels, float smoothing,
    __global const Chunk* restrict x, __global const Chunk* restrict weight, __global const uchar* restrict mask,
    __global Chunk* restrict dx, __global float* restrict dweight, __global float* restrict dbias,
    __global float* restrict totals, __global const StepState* restrict state) {
  __local float all_terms[ITEMS][TERMS | 1], all_factors[ITEMS][FACTORS];
  const uint own = get_local_id(0), chunk = get_group_id(0), chunks = get_num_groups(0), live = state->live;
  float sums[OWN_SUMS];
  UNROLLED for (int i = 0; i < OWN_SUMS; ++i) sums[i] = 0;

  for (uint first = 0; first < samples; first += ITEMS) {
    const uint sample = min(first + own, samples - 1), at = sample * chunks + chunk;
    const bool counts = first + own < live;
    const float8 features = from_chunk(x[at]);
    float terms[TERMS];
    find_terms(terms, scores + sample * CLASSES, labels[sample], smoothing, over_scaled_batch(1, state));
    UNROLLED for (int term = 0; term < TERMS; ++term) all_terms[own][term] = terms[term] = counts ? terms[term] : 0;
    vstore8(counts ? features : (float8)(0), 0, all_factors[own]);
    all_factors[own][8] = 1;
    if (dx && first + own < samples) {
      float8 gradient = 0;
      UNROLLED for (int c = 0; c < CLASSES; ++c) gradient += terms[c] * from_chunk(weight[c * chunks + chunk]);
      dx[at] = to_chunk(mask ? apply_mask(gradient, mask[at]) : gradient);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED for (int i = 0; i < OWN_SUMS; ++i) {
      const uint pair = min(i * ITEMS + own, TERMS * FACTORS - 1u);
      _Pragma("unroll 32") for (int other = 0; other < ITEMS; ++other) {
        sums[i] += all_terms[other][pair / FACTORS] * all_factors[other][pair % FACTORS];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  UNROLLED for (int i = 0; i < OWN_SUMS; ++i) {
    const uint term = (i * ITEMS + own) / FACTORS, factor = (i * ITEMS + own) % FACTORS;
    if (factor < 8 && term < CLASSES) dweight[(term * chunks + chunk) * 8 + factor] = sums[i];
    if (factor < 8 || chunk != 0) continue;
    if (term < CLASSES && dbias) dbias[term] = sums[i];
    if (term == CLASSES) totals[TOTAL_LOSS] = sums[i];
    if (term == CLASSES + 1) totals[TOTAL_CORRECT] = sums[i];
  }
  if (chunk == 0 && own == 0) totals[TOTAL_SAMPLES] = live, totals[TOTAL_WEIGHT] = totals[TOTAL_LABELLED] = 0;
}
