// The way out of a product. Sums wait in a private stage, a row for each pixel, for a pool and the tail.
#ifndef CPU_OUTPUT
#define CPU_OUTPUT
#include "cpu/maximum.cl"
#include "cpu/tail.cl"

typedef struct {
  global storage* values;
  global uchar* choice;  // or null
  Tail tail;
  int channels;
  int pool_side;  // 1, or 2 if each four rows of the stage are a cell of a max pool
} Output;

#define OUTPUT_PARAMETERS global storage *destination, global uchar *choice, TAIL_PARAMETERS, int pool_side
#define OUTPUT(channels) \
  { destination, choice, TAIL, channels, pool_side }

typedef struct {
  vec* sums;
  const int* pixels;  // each row's place in the output, after pooling; negative for none
  int rows, vectors;  // `vectors` lie between rows
  int first_channel, width;
} Stage;

// Fills one of the stage's rows. `bias` may be null.
APART void load_bias(global const float* bias, const Stage* stage, vec* row) {
  for (int v = 0; v < stage->vectors; ++v) row[v] = 0;
  if (bias) EACH_VECTOR(stage->width) row[v] = load(bias + stage->first_channel + c, left);
}

// Asks for the lines that storing `width` channels of a pixel will touch.
INLINE void fetch_output(const Output* output, int pixel, int first_channel, int width) {
  const size_t first = (size_t)pixel * output->channels + first_channel;
  for (size_t at = first; at < first + width; at += LINE) {
    FETCH(output->values + at);
    if (output->tail.addend) FETCH(output->tail.addend + at);
    if (output->tail.saved) FETCH(output->tail.saved + at);
  }
}

INLINE void store_clamped(const Output* output, const Stage* stage) {
  const Clamp clamp = clamp_of(&output->tail);
  for (int row = 0; row < stage->rows; ++row) {
    if (stage->pixels[row] < 0) continue;
    const size_t at = (size_t)stage->pixels[row] * output->channels + stage->first_channel;
    EACH_VECTOR(stage->width)
    store_storage(output->values + at + c, apply_clamp(clamp, stage->sums[row * stage->vectors + v], at + c, left),
                  left);
  }
}

APART void store_stage(const Output* to, const Stage* from) {
  const Output output = *to;
  const Stage stage = *from;
  if (output.pool_side == 1 && only_clamps(&output.tail)) return store_clamped(&output, &stage);
  for (int row = 0; row < stage.rows; row += output.pool_side * output.pool_side) {
    if (stage.pixels[row] < 0) continue;
    const size_t at = (size_t)stage.pixels[row] * output.channels + stage.first_channel;
    const vec* sums = stage.sums + row * stage.vectors;
    EACH_VECTOR(stage.width) {
      Maximum maximum = {sums[v], 0};
      if (output.pool_side == 2) {
        UNROLL for (int tap = 1; tap < 4; ++tap) keep_larger(&maximum, sums[tap * stage.vectors + v], tap);
        if (output.choice) store_choice(output.choice + at + c, maximum.tap, left);
      }
      store_storage(output.values + at + c, apply_tail(&output.tail, maximum.value, at + c, left), left);
    }
  }
}

#endif
