// A grouped convolution's weights as [tiles][product_columns][taps][band], with zeros outside each group; see band.cl.
// A backward pass gets them transposed, so that both passes read the same layout.

__kernel void arrange_band(__global const ushort* restrict weight, __global ushort* restrict arranged, uint count,
                           uint taps, uint band, uint columns, uint product_columns, uint source_group,
                           uint result_group, uint groups, int backward) {
  const uint at = get_global_id(0);
  if (at >= count) return;
  const uint channel = at % band, tap = at / band % taps, line = at / band / taps;
  const uint first_result = line / product_columns * columns;
  const uint result = first_result + channel % columns / product_columns * product_columns + line % product_columns;
  const uint source = first_result / result_group * source_group / 8 * 8 + channel, group = result / result_group;
  const uint index = backward ? (source * taps + tap) * result_group + result % result_group
                              : (result * taps + tap) * source_group + source % source_group;
  arranged[at] = group < groups && source / source_group == group ? weight[index] : 0;
}
