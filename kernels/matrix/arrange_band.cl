// A grouped convolution's weights as [tiles][product_columns][taps][band], with zeros outside each group; see band.cl.
// A backward pass gets them transposed, so that both passes read the same layout.
#include "common/jobs.cl"

#define FIELDS(F, i)                                                                                            \
  F(i, __global const ushort*, weight) F(i, __global ushort*, arranged) F(i, uint, count) F(i, uint, taps)      \
  F(i, uint, band) F(i, uint, columns) F(i, uint, product_columns) F(i, uint, source_group)                     \
  F(i, uint, result_group) F(i, uint, groups) F(i, int, backward)

__kernel void arrange_band(JOB_PARAMETERS(FIELDS)) {
  TAKE_JOB(FIELDS)
  const uint at = job.group * (uint)get_local_size(0) + (uint)get_local_id(0);
  if (at >= job.count) return;
  const uint taps = job.taps, width = job.product_columns, sources = job.source_group, results = job.result_group;
  const uint channel = at % job.band, tap = at / job.band % taps, line = at / job.band / taps;
  const uint first_result = line / width * job.columns;
  const uint result = first_result + channel % job.columns / width * width + line % width;
  const uint source = first_result / results * sources / 8 * 8 + channel, group = result / results;
  const uint index = job.backward ? (source * taps + tap) * results + result % results
                                  : (result * taps + tap) * sources + source % sources;
  job.arranged[at] = group < job.groups && source / sources == group ? job.weight[index] : 0;
}
