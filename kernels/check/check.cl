// Makes up inputs and compares outputs on the device, for tensors too large to pass through the host. One program
// serves every element type. A lone work-item takes a run of neighbouring elements; those of a group take turns.
#include "common/random.cl"

enum { TYPE_F32, TYPE_BF16, TYPE_F64, TYPE_U8, TYPE_I32, TYPE_F16, TYPE_BIT };  // base::DType, then a mask's bits

#define FOR_EACH(i, count)                                                                           \
  for (ulong run = get_local_size(0) == 1 ? ((count) + get_global_size(0) - 1) / get_global_size(0) : 0, \
             i = get_global_id(0) * max(run, 1UL), end = run > 0 ? min(i + run, (count)) : (count);  \
       i < end; i += run > 0 ? 1 : get_global_size(0))

INLINE real load_any(const global uchar* data, int type, ulong i) {
  if (type == TYPE_F32) return ((const global float*)data)[i];
  if (type == TYPE_BF16) return from_bf16(((const global ushort*)data)[i]);
  if (type == TYPE_F16) return from_f16(((const global ushort*)data)[i]);
  if (type == TYPE_F64) return ((const global real*)data)[i];
  if (type == TYPE_U8) return data[i];
  if (type == TYPE_I32) return ((const global int*)data)[i];
  return data[i / 8] >> i % 8 & 1;
}

INLINE void store_any(global uchar* data, int type, ulong i, float value) {
  if (type == TYPE_F32) ((global float*)data)[i] = value;
  if (type == TYPE_BF16) ((global ushort*)data)[i] = to_bf16(value);
  if (type == TYPE_F16) ((global ushort*)data)[i] = to_f16(value);
  if (type == TYPE_F64) ((global real*)data)[i] = value;
  if (type == TYPE_U8) data[i] = (int)value;
  if (type == TYPE_I32) ((global int*)data)[i] = (int)value;
}

// Uniform in [low, high), clamped to [least, most], and then negated in a share of the elements.
kernel void make_up_values(global uchar* data, int type, ulong count, ulong key, float low, float high, float least,
                           float most, float negated_share) {
  FOR_EACH(i, count) {
    const ulong bits = extend_key(key, i);
    const float value = fmin(fmax(low + (high - low) * uniform_from(bits), least), most);
    store_any(data, type, i, uniform_from(bits << 24) < negated_share ? -value : value);
  }
}

// One of the taps of a window at `start` that lie inside the image.
INLINE int inside_tap(float draw, int start, int taps, int dilation, int size) {
  const int first = max(0, (dilation - 1 - start) / dilation), last = min(taps - 1, (size - 1 - start) / dilation);
  return first + (int)(draw * (last + 1 - first));
}

kernel void make_up_choices(global uchar* data, int type, ulong count, ulong key, int channels, int in_h, int in_w,
                            int out_h, int out_w, int taps_h, int taps_w, int stride_h, int stride_w, int pad_top,
                            int pad_left, int dilation_h, int dilation_w) {
  FOR_EACH(i, count) {
    const ulong bits = extend_key(key, i);
    const int x = i / channels % out_w, y = i / channels / out_w % out_h;
    const int row = inside_tap(uniform_from(bits), y * stride_h - pad_top, taps_h, dilation_h, in_h);
    const int column = inside_tap(uniform_from(bits << 24), x * stride_w - pad_left, taps_w, dilation_w, in_w);
    store_any(data, type, i, row * taps_w + column);
  }
}

// For each work-item: the squared differences' sum, the squared expected values' sum, and the largest of each kind.
// Integers differ by 0 or 1.
kernel void compare_values(const global uchar* actual, const global uchar* expected, int type, ulong first,
                           ulong count, global float4* results) {
  float4 result = 0;
  FOR_EACH(i, count) {
    const real wanted = load_any(expected, type, first + i), gap = fabs(load_any(actual, type, first + i) - wanted);
    const bool is_integer = type >= TYPE_U8 && type != TYPE_F16;
    const float difference = is_integer ? (float)(gap != 0) : isnan(gap) ? INFINITY : (float)gap;
    const float size = fabs(wanted);
    result.xy += (float2)(difference * difference, size * size);
    result.zw = fmax(result.zw, (float2)(difference, size));
  }
  results[get_global_id(0)] = result;
}
