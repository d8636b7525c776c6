// Resizes NHWC images, with a work-item for each piece written. Sizes are constants, which makes the divisions cheap.
#include "common/lanes.cl"
#include "common/resample.cl"
#include "streaming/pieces.cl"

KERNEL void stream_resample(__global const Piece* restrict x, __global Piece* restrict y, uint count) {
  const uint at = get_global_id(0), pixel = at / PIECES;
  if (at >= count) return;
  const Taps rows = taps_of(pixel / OUT_W % OUT_H, IN_H, OUT_H), columns = taps_of(pixel % OUT_W, IN_W, OUT_W);
  x += pixel / (OUT_H * OUT_W) * (IN_H * IN_W * PIECES) + at % PIECES;
  float8 sum = 0;
  for (int r = rows.first; r < rows.end; ++r) {
    for (int c = columns.first; c < columns.end; ++c) {
      sum += weight_of(rows, r) * weight_of(columns, c) * from_piece(x[(r * IN_W + c) * PIECES]);
    }
  }
  y[at] = to_piece(sum / area_of(rows, columns));
}

KERNEL void stream_resample_gradient(__global const Piece* restrict dy, __global Piece* restrict dx, uint count) {
  const uint at = get_global_id(0), pixel = at / PIECES;
  if (at >= count) return;
  const int y = pixel / IN_W % IN_H, x = pixel % IN_W, first_column = first_reader(x, IN_W, OUT_W);
  dy += pixel / (IN_H * IN_W) * (OUT_H * OUT_W * PIECES) + at % PIECES;
  float8 sum = 0;
  for (int r = first_reader(y, IN_H, OUT_H); r < OUT_H && taps_of(r, IN_H, OUT_H).first <= y; ++r) {
    for (int c = first_column; c < OUT_W && taps_of(c, IN_W, OUT_W).first <= x; ++c) {
      const Taps rows = taps_of(r, IN_H, OUT_H), columns = taps_of(c, IN_W, OUT_W);
      const float weight = weight_of(rows, y) * weight_of(columns, x) / area_of(rows, columns);
      sum += weight * from_piece(dy[(r * OUT_W + c) * PIECES]);
    }
  }
  dx[at] = to_piece(sum);
}
