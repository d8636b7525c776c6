// Staging for a convolution as a library's f32 matrix product, a chunk of rows (pixels) at a time. Columns are
// [chunk rows][groups][taps][channels of a group]. The rows of samples that are not live are staged as zeros.
#include "common/lanes.cl"
#include "common/step_state.cl"
#include "common/window.cl"

#define CHUNK_PARAMETERS __global const StepState *state, long first_row, long count

// x's windows, with a row for each output pixel.
KERNEL void gather_inputs(__global const storage* x, __global float* columns, CHUNK_PARAMETERS, WINDOW_PARAMETERS,
                          int groups) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const Place tap = place_of(i, window_h, window_w, in_c / groups);
  const Place out = place_of(first_row * groups + tap.sample, out_h, out_w, groups);
  const int y = out.y * stride_h - pad_top + tap.y * dilation_h, across = out.x * stride_w - pad_left + tap.x * dilation_w;
  const bool inside = out.sample < state->live && y >= 0 && y < in_h && across >= 0 && across < in_w;
  const int channel = out.channel * (in_c / groups) + tap.channel;
  columns[i] = inside ? to_real(x[index_of(out.sample, y, across, in_h, in_w, in_c) + channel]) : 0;
}

// The gradients that reach each input pixel, with a row for each.
KERNEL void gather_gradients(__global const storage* dy, __global float* columns, CHUNK_PARAMETERS, WINDOW_PARAMETERS,
                             int groups) {
  const long i = get_global_id(0);
  if (i >= count) return;
  const Place tap = place_of(i, window_h, window_w, out_c / groups);
  const Place in = place_of(first_row * groups + tap.sample, in_h, in_w, groups);
  const int down = in.y + pad_top - tap.y * dilation_h, across = in.x + pad_left - tap.x * dilation_w;
  const int y = down / stride_h, x = across / stride_w, channel = in.channel * (out_c / groups) + tap.channel;
  const bool inside = in.sample < state->live && down >= 0 && down % stride_h == 0 && y < out_h && across >= 0 &&
                      across % stride_w == 0 && x < out_w;
  columns[i] = inside ? to_real(dy[index_of(in.sample, y, x, out_h, out_w, out_c) + channel]) : 0;
}

// From [groups][filters][taps][channels] to the same in f32, or to [groups][channels][taps][filters].
KERNEL void stage_weights(__global const storage* weight, __global float* staged, long count, int filters, int taps,
                          int channels, int transposes) {
  const long i = get_global_id(0);
  if (i >= count) return;
  // The place's y is a channel, its x a tap and its channel a filter.
  const Place to = place_of(i, channels, taps, filters);
  staged[i] = to_real(weight[transposes ? index_of(to.sample, to.channel, to.x, filters, taps, channels) + to.y : i]);
}

KERNEL void stage_rows(__global const storage* tensor, __global float* staged, CHUNK_PARAMETERS, long pixels,
                       int channels) {
  const long i = get_global_id(0);
  if (i >= count) return;
  staged[i] = first_row + i / channels < state->live * pixels ? to_real(tensor[first_row * channels + i]) : 0;
}

KERNEL void store_rows(__global const float* staged, __global const float* bias, __global storage* tensor,
                       CHUNK_PARAMETERS, int channels) {
  const long i = get_global_id(0);
  if (i < count) tensor[first_row * channels + i] = to_storage(staged[i] + (bias ? bias[i % channels] : 0));
}
