// The small matrices of a batch norm that trains inside a 1x1 convolution. A work-group makes four rows of a matrix with
// `channels` columns, as the lanes of a float4, and each of its first `channels` items ends up with one column.
#include "common/chunks.cl"
#include "common/folded_norm.cl"

#define FOLD_KERNEL __kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
#define EACH_ROW(F) F(0) F(1) F(2) F(3)

INLINE uint first_row(void) { return (uint)get_group_id(0) * 4; }
INLINE bool has_column(int channels) { return get_local_id(0) < channels; }
INLINE uint own_column(int channels) { return min((uint)get_local_id(0), channels - 1u); }

// One column of four rows of a matrix.
#define LOAD_COLUMN(convert, at)                                                                 \
  (float4)(convert((at)[0]), convert((at)[channels]), convert((at)[2 * channels]), convert((at)[3 * channels]))

// Every item gets the sum over all of them.
INLINE float4 sum_items(float4 value, __local float4* all) {
  const uint own = get_local_id(0);
  all[own] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (own < 16) {
    float4 part = 0;
    for (uint other = own; other < ITEMS; other += 16) part += all[other];
    all[ITEMS + own] = part;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float4 sum = 0;
  UNROLLED for (uint part = 0; part < 16; ++part) sum += all[ITEMS + part];
  return sum;
}

// In a product, an item has 8 columns and takes every `ways`-th step of the sum.
typedef struct {
  uint chunk, way, ways;
  float8 sums[4];
} Product;

INLINE Product start_product(int channels) {
  const uint chunks = channels / 8;
  Product product = {get_local_id(0) % chunks, get_local_id(0) / chunks, min(ITEMS / chunks, 32u)};
  UNROLLED for (int row = 0; row < 4; ++row) product.sums[row] = 0;
  return product;
}

INLINE void add_step(Product* product, float4 left, float8 right) {
#define ADD_ROW(row) product->sums[row] += left.s##row * right;
  EACH_ROW(ADD_ROW)
}

INLINE float4 finish_product(const Product* product, int channels, __local float4* all) {
  __local float* ways = (__local float*)all;
  float4 column = 0;
#define FINISH_ROW(row)                                                                                     \
  vstore8(product->sums[row], get_local_id(0), ways);                                                       \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                             \
  for (uint way = 0; way < product->ways; ++way) column.s##row += ways[way * channels + own_column(channels)]; \
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH_ROW(FINISH_ROW)
  return column;
}

INLINE float4 as_stored(float4 values) { return from_chunk(to_chunk((float8)(values, values))).lo; }

// Rows are filters.
FOLD_KERNEL fold_moments(FOLD_PARAMETERS) {
  __local float4 all[2 * ITEMS];
  const uint first = first_row(), at = first * channels + own_column(channels);
  const float rows = live_rows(state, pixels), input_mean = sums[own_column(channels)] / rows;
  const float4 own = has_column(channels) ? LOAD_COLUMN(to_real, weight + at) : (float4)(0);
  Product product = start_product(channels);
  _Pragma("unroll 4") for (uint j = product.way; j < (product.way < product.ways ? channels : 0); j += product.ways) {
    add_step(&product, LOAD_COLUMN(to_real, weight + first * channels + j),
             ((__global const float8*)(products + j * channels))[product.chunk]);
  }
  const float4 second_moments = finish_product(&product, channels, all) / rows;
  const float4 mean = sum_items(own * input_mean, all), covariance = second_moments - mean * input_mean;
  const float4 spread = sum_items(own * covariance, all), variance = select(spread, (float4)(0), spread < 0);
  const float4 inverse = rsqrt(variance + eps), folded = as_stored(vload4(0, scale + first) * inverse * own);
  const float4 folded_mean = sum_items(folded * input_mean, all);
#define STORE_FOLDED(row)                                                                                            \
  if (has_column(channels)) {                                                                                        \
    folded_weight[at + row * channels] = to_storage(folded.s##row);                                                  \
    covariances[at + row * channels] = covariance.s##row;                                                            \
  }                                                                                                                  \
  if (get_local_id(0) == row) {                                                                                      \
    folded_bias[first + row] = shift[first + row] - folded_mean.s##row;                                              \
    inverse_deviations[first + row] = inverse.s##row;                                                                \
    record_updates(mean_update, variance_update, first + row, filters, mean.s##row, variance.s##row, rows, state->live); \
  }
  EACH_ROW(STORE_FOLDED)
}

// Rows are filters.
FOLD_KERNEL fold_gradient(FOLD_GRADIENT_PARAMETERS) {
  __local float4 all[2 * ITEMS];
  const uint first = first_row(), at = first * channels + own_column(channels);
  const float rows = live_rows(state, pixels);
  const float4 dy_sum = vload4(0, dy_sums + first), inverse = vload4(0, inverse_deviations + first);
  const float4 factor = vload4(0, scale + first) * inverse, covariance = LOAD_COLUMN(, covariances + at);
  const float4 centred = LOAD_COLUMN(, dy_products + at) - dy_sum * (sums[own_column(channels)] / rows);
  const float4 own = has_column(channels) ? LOAD_COLUMN(to_real, weight + at) : (float4)(0);
  const float4 weighted = inverse * sum_items(own * centred, all);
  const float4 gradient = factor * (centred - inverse * weighted * covariance);
#define STORE_GRADIENT(row) \
  if (has_column(channels)) dweight[at + row * channels] = gradient.s##row;
  EACH_ROW(STORE_GRADIENT)
  if (get_local_id(0) != 0) return;
  if (dscale) vstore4(weighted, 0, dscale + first);
  if (dshift) vstore4(dy_sum, 0, dshift + first);
  vstore4(factor * inverse * weighted / rows, 0, slopes + first);
}

// Four neighbouring weights of one filter, in the columns that are this work-group's rows.
INLINE float4 own_weights(__global const storage* weight, uint filter, int channels) {
  const float8 chunk = from_chunk(((__global const Chunk*)(weight + filter * channels))[first_row() / 8]);
  return first_row() % 8 == 0 ? chunk.lo : chunk.hi;
}

// Rows are channels.
FOLD_KERNEL fold_correction(FOLD_GRADIENT_PARAMETERS) {
  __local float4 all[2 * ITEMS];
  float4 total = 0;
  for (uint filter = get_local_id(0); filter < filters; filter += ITEMS) {
    const float factor = scale[filter] * inverse_deviations[filter];
    total += as_stored(factor * own_weights(weight, filter, channels)) * dy_sums[filter];
  }
  Product product = start_product(channels);
  const uint end = product.way < product.ways ? filters : 0;
  _Pragma("unroll 8") for (uint filter = product.way; filter < end; filter += product.ways) {
    add_step(&product, -slopes[filter] * own_weights(weight, filter, channels),
             from_chunk(((__global const Chunk*)(weight + filter * channels))[product.chunk]));
  }
  const float4 column = as_stored(finish_product(&product, channels, all));
  if (has_column(channels)) {
    total += column * sums[own_column(channels)];
#define STORE_CORRECTION(row) \
  correction_weight[(first_row() + row) * channels + own_column(channels)] = to_storage(column.s##row);
    EACH_ROW(STORE_CORRECTION)
  }
  total = sum_items(total, all);
  if (get_local_id(0) == 0) vstore4(-total / live_rows(state, pixels), 0, correction_bias + first_row());
}
