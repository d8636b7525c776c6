// Fills a plan's inputs from stored images and one packet from the host.
//
// packet:    StepState | Record for each row, and one more for the last one's partner | label words for each row
// normalize: [CHANNELS] means | [CHANNELS] reciprocal standard deviations
// images:    [row][height][width][CHANNELS]; rows past `live` are zeroed
#include "common/step_state.cl"
#include "data/stages.cl"

INLINE __global Record* record_of(__global const uint* packet, int row) {
  return (__global Record*)(packet + sizeof(StepState) / sizeof(uint)) + row;
}

INLINE View view_of(__global const SOURCE* stored, __global const Record* record, __global const float* normalize,
                    __global const uchar* tables, int height, int width, int first_channel) {
  const float4 mean = LOAD_CHANNELS(normalize, first_channel), scale = LOAD_CHANNELS(normalize + CHANNELS, first_channel);
  const View view = {stored, record, height, width, first_channel, mean, scale, tables};
  return view;
}

// RUN is 4 only where a pixel has at most four channels, so a run is CHANNELS aligned vectors of four values.
INLINE void store_run(__global storage* out, const float* values, int first_channel) {
#if RUN == 4
#if STORAGE_16_BITS
  typedef ushort4 storage4;
#elif STORAGE_F64
  typedef double4 storage4;
#else
  typedef float4 storage4;
#endif
#pragma unroll
  for (int i = 0; i < CHANNELS; ++i) {
    const float* v = values + 4 * i;
    ((__global storage4*)out)[i] = (storage4)(to_storage(v[0]), to_storage(v[1]), to_storage(v[2]), to_storage(v[3]));
  }
#else
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    if (first_channel + c < CHANNELS) out[first_channel + c] = to_storage(values[c]);
  }
#endif
}

INLINE void deliver_run(View view, bool live, int y, int x, __global storage* out) {
  float values[4 * RUN] = {0};
  if (live) {
#pragma unroll
    for (int i = 0; i < RUN; ++i) {
      const float4 p = (AFTER_STAGES(STAGE_COUNT)(view, y, x + i) - view.mean) * view.scale;
      const float channels[4] = {p.x, p.y, p.z, p.w};
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        if (c < CHANNELS) values[i * CHANNELS + c] = channels[c];
      }
    }
  }
  store_run(out + (y * view.width + x) * CHANNELS, values, view.first_channel);
}

// The grid strides over (runs of RUN pixels along x, y), and its third axis is the row. On a CPU one item does a row.
__kernel void deliver(__global const uint* restrict packet, __global const SOURCE* restrict stored,
                      __global const float* restrict normalize, __global const uchar* restrict tables, int height,
                      int width, int label_words, __global uint* restrict state, __global storage* restrict images,
                      __global uint* restrict labels) {
  const int row = get_global_id(2);
  const int item = get_global_id(1) * get_global_size(0) + get_global_id(0);
  const int items = get_global_size(1) * get_global_size(0);
  const bool live = row < ((__global const StepState*)packet)->live;

  __global storage* out = images + (ulong)row * (uint)(height * width * CHANNELS);
  for (int first_channel = 0; first_channel < CHANNELS; first_channel += 4) {
    const View view = view_of(stored, record_of(packet, row), normalize, tables, height, width, first_channel);
    for (int y = get_global_id(1); y < height; y += get_global_size(1)) {
      for (int x = get_global_id(0) * RUN; x < width; x += get_global_size(0) * RUN) {
        deliver_run(view, live, y, x, out);
      }
    }
  }

  __global const uint* own_labels = (__global const uint*)record_of(packet, get_global_size(2) + 1);
  for (int i = row * label_words + item; i < (row + 1) * label_words; i += items) labels[i] = live ? own_labels[i] : 0;
  for (int i = item; row == 0 && i < sizeof(StepState) / sizeof(uint); i += items) state[i] = packet[i];
}

#if TARGET_CHANNELS
#include "data/target_stages.cl"

// `targets` is [row][TARGET_CHANNELS][height][width]. The grid is deliver's.
__kernel void deliver_targets(__global const uint* restrict packet, __global const SOURCE* restrict stored, int height,
                              int width, __global float* restrict targets) {
  const int row = get_global_id(2);
  const bool live = row < ((__global const StepState*)packet)->live;
  for (int channel = 0; channel < TARGET_CHANNELS; ++channel) {
    const View view = {stored, record_of(packet, row), height, width, channel};
    __global float* out = targets + ((ulong)row * TARGET_CHANNELS + channel) * (uint)(height * width);
    for (int y = get_global_id(1); y < height; y += get_global_size(1)) {
      for (int x = get_global_id(0); x < width; x += get_global_size(0)) {
        out[y * width + x] = live ? TARGET_AFTER_STAGES(STAGE_COUNT)(view, y, x) : 0;
      }
    }
  }
}
#endif

#ifdef MEASURES_GRAY
// Finds the level about which a jitter stage changes contrast: the mean gray of its input, once brightened.
// A group for each record.
__kernel void measure_gray(__global uint* packet, __global const SOURCE* stored, __global const float* normalize,
                           __global const uchar* tables, int height, int width) {
  const int row = get_group_id(0), lane = get_local_id(0);
  const bool wanted = row < ((__global const StepState*)packet)->live + BLENDS;
  __global Record* record = record_of(packet, row);
  __global Jitter* jitter = &record->draws[MEASURED_STAGE].jitter;

  float sum = 0;
  for (int first_channel = 0; wanted && first_channel < CHANNELS; first_channel += 4) {
    const View view = view_of(stored, record, normalize, tables, height, width, first_channel);
    const int4 channels = first_channel + (int4)(0, 1, 2, 3);
    for (int y = 0; y < height; ++y) {
      for (int x = lane; x < width; x += LANES) {
        const float4 p = in_range(AFTER_STAGES(MEASURED_STAGE)(view, y, x) * jitter->brightness);
        sum += gray_part(select((float4)0, p, channels < CHANNELS));
      }
    }
  }

  __local float sums[LANES];
  sums[lane] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!wanted || lane != 0) return;
  for (int other = 1; other < LANES; ++other) sum += sums[other];
  jitter->mean_gray = sum / (height * width);
}
#endif

#ifdef FIRST_TABLE
// Makes a tone stage's tables, from the histograms of its input. A group for each record.
__kernel void make_tables(__global uint* packet, __global const SOURCE* stored, __global const float* normalize,
                          __global uchar* tables, int height, int width) {
  const int row = get_group_id(0), lane = get_local_id(0);
  __global Record* record = record_of(packet, row);
  __global Tone* tone = &record->draws[MEASURED_STAGE].tone;
  const int op = row < ((__global const StepState*)packet)->live + BLENDS ? tone->op : UNCHANGED;

  __local uint counts[CHANNELS * LEVELS];
  for (int i = lane; i < CHANNELS * LEVELS; i += LANES) counts[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const View view = view_of(stored, record, normalize, tables, height, width, 0);
  for (int pixel = lane; needs_histogram(op) && pixel < height * width; pixel += LANES) {
    const float4 p = AFTER_STAGES(MEASURED_STAGE)(view, pixel / width, pixel % width);
    const float channels[3] = {p.x, p.y, p.z};
    for (int c = 0; c < CHANNELS; ++c) atomic_inc(counts + c * LEVELS + level_of(channels[c]));
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (op < BRIGHTNESS || lane >= CHANNELS) return;
  float means[3] = {0, 0, 0};
  for (int c = 0; c < CHANNELS; ++c) means[c] = mean_level(counts + c * LEVELS, height * width);
  const float gray = gray_part((float4)(means[0], means[1], means[2], 0));
  const Tone own = {op, tone->amount, FIRST_TABLE + row};
  for (int c = lane; c < CHANNELS; c += LANES) {
    fill_table(own, counts + c * LEVELS, height * width, gray, tables + (own.table * CHANNELS + c) * LEVELS);
  }
  if (lane == 0) tone->table = own.table;
}
#endif
