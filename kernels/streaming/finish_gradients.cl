// The second stages of the sums that are parameters' gradients.
#include "common/jobs.cl"
#include "streaming/partial_sums.cl"

#define SUM_FIELDS(F, i)                                                                                   \
  F(i, __global const float*, partial) F(i, uint, rows) F(i, uint, channels) F(i, __global float*, first) \
  F(i, __global float*, second)

FINISH_KERNEL finish_parameter_sums(JOB_PARAMETERS(SUM_FIELDS)) {
  __local float2 all[ITEMS];
  TAKE_JOB(SUM_FIELDS)
  const float2 sum = add_partial_sums(job.partial, job.rows, job.group, job.channels, all);
  if (!writes_result(job.group, job.channels)) return;
  if (job.first) job.first[own_channel(job.group, job.channels)] = sum.x;
  if (job.second) job.second[own_channel(job.group, job.channels)] = sum.y;
}

#define SPLIT_FIELDS(F, i)                                                                                         \
  F(i, __global const float*, copies) F(i, uint, splits) F(i, uint, stride) F(i, uint, ways) F(i, uint, count)    \
  F(i, uint, weights) F(i, uint, planes) F(i, __global float*, dweight) F(i, __global float*, dbias)

// Adds up copies[splits][stride]. Of the `count` results, the first `weights` go to dweight and the rest to dbias.
// A copy's weights are [planes][n], and dweight is [n][planes]. `ways` items, a power of two, share each result.
FINISH_KERNEL sum_splits(JOB_PARAMETERS(SPLIT_FIELDS)) {
  __local float4 all[ITEMS];
  TAKE_JOB(SPLIT_FIELDS)
  const uint width = ITEMS / job.ways, own = get_local_id(0), first = (job.group * width + own % width) * 4;
  float4 sum = 0;
  for (uint split = own / width; split < job.splits && first < job.count; split += BATCH * job.ways) {
    float4 loaded[BATCH];
    UNROLLED for (uint i = 0; i < BATCH; ++i) {
      const uint at = split + i * job.ways;
      loaded[i] = at < job.splits ? *(__global const float4*)(job.copies + at * job.stride + first) : (float4)(0);
    }
    UNROLLED for (uint i = 0; i < BATCH; ++i) sum += loaded[i];
  }
  for (uint upper = ITEMS / 2; upper >= width; upper /= 2) {
    if (own >= upper && own < 2 * upper) all[own] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < upper) sum += all[own + upper];
  }
  if (own >= width) return;
  if (job.planes == 1 && first + 4 <= job.weights) {
    *(__global float4*)(job.dweight + first) = sum;
    return;
  }
  const float lanes[4] = {sum.x, sum.y, sum.z, sum.w};
  const uint plane = job.weights / job.planes;
  UNROLLED for (uint lane = 0; lane < 4; ++lane) {
    const uint at = first + lane;
    if (at < job.weights) {
      job.dweight[at % plane * job.planes + at / plane] = lanes[lane];
    } else if (at < job.count) {
      job.dbias[at - job.weights] = lanes[lane];
    }
  }
}
