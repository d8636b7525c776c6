// Depthwise weights from [channels][taps] to [taps][channels], where a run of channels is contiguous.
#include "common/jobs.cl"
#include "common/types.cl"

#define FIELDS(F, i) \
  F(i, __global const storage*, weight) F(i, __global storage*, arranged) F(i, uint, channels) F(i, uint, taps)

__kernel void arrange_taps(JOB_PARAMETERS(FIELDS)) {
  TAKE_JOB(FIELDS)
  const uint at = job.group * (uint)get_local_size(0) + (uint)get_local_id(0);
  if (at < job.taps * job.channels) job.arranged[at] = job.weight[at % job.channels * job.taps + at / job.channels];
}
